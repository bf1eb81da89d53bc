"""`evaluate run --test`, and datasets that travel without their test photos."""

import shutil

import numpy as np
import pytest

import synth_eval
from synth import DefectsmithError
from synth.plumbing.progress import silent
from synth_eval.runs.private import shared_in, with_private_tests

from .helpers import bar_photo, contents, quick_generate, save


def write_part(home, good="train/good", tested="test/good", bad="test/spot", deep=False):
    def depth(image):
        return image[..., 0].astype(np.uint16) * 4 + 7000 if deep else image

    for seed in range(13):
        save(home / (good if seed < 10 else tested) / f"{seed}.png", depth(bar_photo(seed)))
    for seed in range(13, 17):
        image, mask = bar_photo(seed), np.zeros((240, 320), np.uint8)
        spot = slice(110, 125), slice(22 * seed - 175, 22 * seed - 163)
        image[spot], mask[spot] = 190, 255
        save(home / bad / f"{seed}.png", depth(image))
        save(home / f"ground_truth/spot/{seed}_mask.png", mask)
    return home


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_part(tmp_path_factory.mktemp("photos") / "bar")


@pytest.fixture(scope="module")
def bare(photos, tmp_path_factory):
    return quick_generate(photos, tmp_path_factory.mktemp("bare"), withhold_test=True)


@pytest.fixture
def join(tmp_path_factory):
    def join(dataset, folder):
        scratch = tmp_path_factory.mktemp("scratch")
        return with_private_tests(dataset, ["bar"], folder, scratch, silent)["bar"]

    return join


def originals(dataset):
    return [row.original for row in dataset.select("bar", "test")]


@pytest.mark.parametrize(
    "layout, recipe",
    [
        ({"deep": True}, ""),
        ({"good": "ok", "tested": "ok", "bad": "ng/spot"}, "examples: 1"),
        (
            {"good": "a", "tested": "b", "bad": "spot"},
            "folders: {good: a, test_good: b, defective: spot, masks: ground_truth}",
        ),
    ],
)
def test_the_photos_are_those_that_the_dataset_would_have_held(join, tmp_path, layout, recipe):
    part = write_part(tmp_path / "bar", **layout)
    whole = quick_generate(part, tmp_path / "whole", recipe)
    bare = quick_generate(part, tmp_path / "bare", recipe, withhold_test=True)
    assert bare.rows == [row for row in whole.rows if row.split != "test"]
    joined = join(bare, part)
    assert joined.select("bar", "test") == whole.select("bar", "test")
    assert {row.label for row in joined.tests.rows} == {0, 1}
    assert joined.tests.checksums.items() <= whole.checksums.items()


def test_the_scores_are_the_same_and_the_run_knows_its_test(photos, bare, run, tmp_path):
    inside = run(quick_generate(photos, tmp_path), "inside", categories=[])
    secret = shutil.copytree(photos, tmp_path / "<i>secret", ignore=shutil.ignore_patterns("train"))
    before = contents(bare.root)
    outside = run(bare, test=secret, categories=[])
    assert contents(bare.root) == before
    scores = [(own.folder / "scores.csv").read_text() for own in (inside, outside)]
    assert scores[0] == scores[1]
    assert inside.run.results[0].pixel_ap == outside.run.results[0].pixel_ap > 0
    report = (outside.folder / "report.html").read_text()
    assert "3 good and 4 defective photos from &lt;i&gt;secret" in report
    assert synth_eval.compare([inside.folder, outside.folder])[0].differences[0].change.value == 0
    assert run(bare, test=photos, categories=[]).run.results == outside.run.results  # resumed

    save(secret / "ground_truth/spot/13_mask.png", np.pad(np.ones((40, 120), np.uint8), 100))
    for test in (None, secret):
        with pytest.raises(DefectsmithError, match="other test photos"):
            run(bare, test=test, categories=[])
    (secret / "test/good/10.png").unlink()
    other = run(bare, "other", test=secret, categories=[])
    with pytest.raises(DefectsmithError, match="different images"):
        synth_eval.compare([other.folder, outside.folder])


def test_repeats_of_training_photos_and_examples_are_not_tested(photos, join, tmp_path):
    dataset = quick_generate(photos, tmp_path, "size: 160\nexamples: 1\ninclude_test: false")
    (example,) = dataset.select("bar", "example")
    secret = shutil.copytree(photos, tmp_path / "secret")
    save(secret / "test/good/again.jpg", np.roll(bar_photo(3), 1, axis=1), quality=97)
    joined = join(dataset, secret)
    assert joined.record.left_out == {
        "test/good/again.jpg": "train/good/3.png",
        example.original: example.original,
    }
    assert len(originals(joined)) == 6


def test_defective_photos_alone_are_tested_with_a_warning(photos, bare, join, tmp_path, caplog):
    shutil.copytree(photos / "test/spot", tmp_path / "secret/bad")
    assert len(originals(join(bare, tmp_path / "secret"))) == 4
    assert "no ROC-AUC" in caplog.text


def test_bad_test_folders_are_refused(photos, bare, join, tmp_path):
    save(tmp_path / "mixed/bad/3.png", bar_photo(3))
    for name in ("nut", "pin"):
        save(tmp_path / f"parts/{name}/good/0.png", bar_photo(30))
    for folder, message in {
        tmp_path / "none": "is not a folder",
        photos / "train/good": "no photo that the dataset's bar was not trained on",
        tmp_path / "mixed": "the same image",
        tmp_path / "parts": "holds nut, pin, but not bar",
        bare.root / "bar": "written by defectsmith",
    }.items():
        with pytest.raises(DefectsmithError, match=message):
            join(bare, folder)


def test_a_cluster_reads_the_photos_from_the_run_folder_until_it_ends(photos, bare, join, tmp_path):
    joined = join(bare, photos)
    name = joined.tests.rows[0].file_name
    expected = joined.image(name)
    with shared_in(tmp_path, {"bar": joined}) as shares:
        shutil.rmtree(joined.tests.root)
        assert np.array_equal(shares["bar"].image(name), expected)
    assert not contents(tmp_path)
