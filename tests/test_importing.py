"""`synth import`, and runs on what it writes."""

import math
import shutil

import cv2
import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import synth_eval
from synth import DefectsmithError, export, import_images, load_recipe, open_dataset, prune
from synth.cli import main
from synth.plumbing.images import read_image
from synth.source.tracing import Tracer
from synth_eval.calibration.scenes import count_untraced, scenes_of
from synth_eval.results import wording

from .helpers import bar_photo, contents, light_patch, quick_generate, save, write_recipe

SPOT = slice(110, 130), slice(140, 170)


def spotted(image):
    image, mask = image.copy(), np.zeros(image.shape[:2], np.uint8)
    image[SPOT], mask[SPOT] = (200, 40, 40), 255
    return image, mask


def write_pairs(home, seeds, folder="", change=lambda pixels: pixels):
    """Seeds below 10 are the training photos', 10 to 15 the test photos', and the rest nobody's."""
    for seed in seeds:
        for place, pixels in zip(("images", "masks"), spotted(bar_photo(seed)), strict=True):
            save(home / place / folder / f"s{seed}.png", np.ascontiguousarray(change(pixels)))
    return home


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    home = tmp_path_factory.mktemp("photos") / "bar"
    for seed in range(13):
        save(home / ("train" if seed < 10 else "test") / f"good/{seed}.png", bar_photo(seed))
    for seed in range(13, 16):
        image, mask = spotted(bar_photo(seed))
        save(home / f"test/spot/{seed}.png", image)
        save(home / f"ground_truth/spot/{seed}.png", mask)
    return home


@pytest.fixture(scope="module")
def ours(photos, tmp_path_factory):
    return quick_generate(photos, tmp_path_factory.mktemp("ours"), count=8)


@pytest.fixture
def bring(photos, tmp_path):
    def bring(home, out="out", images="images", masks="masks", source=photos, **options):
        options |= {"recipe": load_recipe(write_recipe(tmp_path / "recipe")), "workers": 1}
        made = import_images(home / images, home / masks, source, tmp_path / out, **options)
        return open_dataset(made.root)

    return bring


def samples(dataset, category="bar"):
    return {row.original: row for row in dataset.select(category, "synthetic")}


def test_the_photos_are_as_generate_writes_them_and_the_images_framed_alike(bring, ours, tmp_path):
    theirs = bring(write_pairs(tmp_path, range(4)))
    assert theirs.manifest.categories == ours.manifest.categories
    assert ours.manifest.categories["bar"].crop
    assert contents(theirs.root / "bar") == contents(ours.root / "bar")
    for seed, row in enumerate(samples(theirs).values()):
        assert row.source == f"bar/train/good/{seed}.png"
        changed = (theirs.image(row.file_name) != theirs.image(row.source)).any(2)
        mask = theirs.mask(row.mask_file_name)
        assert mask.any() and changed[mask].all() and changed.sum() < 1.5 * mask.sum()
    assert bring(tmp_path).fingerprint == theirs.fingerprint
    with pytest.raises(DefectsmithError, match="--overwrite"):
        bring(write_pairs(tmp_path, [5]))


@pytest.mark.parametrize("masks", ["images/gt", "images", "."])
def test_an_untidy_folder_gives_the_same_samples(bring, tmp_path, masks, caplog):
    clean, home = bring(write_pairs(tmp_path / "clean", range(3), "dent"), "a"), tmp_path / "untidy"
    place = home / ("masks" if masks == "." else masks) / "dent"
    for seed, (kind, name) in enumerate([("png", "s0_mask"), ("bmp", "s1_gt"), ("TIF", "mask_s2")]):
        image, mask = spotted(bar_photo(seed))
        save(home / f"images/dent/s{seed}.{kind}", image)
        save(place / f"{name}.png", [mask // 255, cv2.blur(mask, (1, 3)), mask][seed])
    for name in ("unmasked", "blank", "cut"):
        save(home / f"images/dent/{name}.png", image)
    save(place / "blank_mask.png", mask * 0)
    save(place / "cut_mask.png", mask)
    save(place / "orphan_mask.png", mask)
    for junk in ("dent/cut.png", "log.txt", ".DS_Store", "dent/._s0.png"):
        (home / "images" / junk).write_text("junk")

    untidy = bring(home, "b", masks=masks)
    assert contents(untidy.root / "synthetic") == contents(clean.root / "synthetic")
    assert {row.defect_type for row in samples(untidy).values()} == {"dent"}
    for name in ("unmasked", "blank", "cut", "orphan_mask"):
        assert f"{name}.png" in caplog.text


def test_images_made_from_test_photos_are_left_out(bring, tmp_path, caplog):
    write_pairs(tmp_path, [0, 10, 13, 20])
    write_pairs(tmp_path, [1, 11], change=np.fliplr)
    write_pairs(tmp_path, [12], change=lambda pixels: cv2.resize(pixels, (160, 120)))
    theirs = bring(tmp_path, withhold_test=True)
    origins = {name: (row.source, row.scene) for name, row in samples(theirs).items()}
    first, second = (f"bar/train/good/{seed}.png" for seed in range(2))
    assert origins == {"s0.png": (first, first), "s1.png": (None, second), "s20.png": (None, None)}
    assert "s13.png (from test/spot/13.png)" in caplog.text
    assert not theirs.select("bar", "test")


def test_a_private_test_finds_the_leaks_that_the_import_could_not(bring, photos, run, tmp_path):
    alone = shutil.copytree(photos / "train", tmp_path / "bar")
    theirs = bring(write_pairs(tmp_path, [0, 1, 10, 13]), source=alone)
    summary = run(theirs, test=photos, categories=[])
    assert (len(samples(theirs)), summary.run.private_tests["bar"].unused_imports) == (4, 2)


def test_other_proportions_are_stretched_only_when_they_show_whole_photos(bring, ours, tmp_path):
    def squashed(pixels):
        return cv2.resize(pixels, (200, 200))

    theirs = bring(write_pairs(tmp_path / "known", range(2), change=squashed), "a")
    shapes = {theirs.shape(path) for row in samples(theirs).values() for path in row.paths}
    assert shapes == {ours.manifest.categories["bar"].crop.shape}
    unknown = write_pairs(tmp_path / "unknown", [20, 21], change=squashed)
    with pytest.raises(DefectsmithError, match="--stretch"):
        bring(unknown, "b")
    assert not (tmp_path / "b").exists()
    assert len(samples(bring(unknown, "b", stretch=True))) == 2


def test_images_made_from_a_datasets_own_are_not_cropped_again(bring, ours):
    theirs = bring(ours.root / "synthetic/bar")
    for row in ours.select("bar", "synthetic"):
        assert all(np.array_equal(theirs.image(path), ours.image(path)) for path in row.paths)


def test_each_category_takes_the_folder_of_its_name(bring, photos, tmp_path):
    for name in ("bar", "rod", "pin"):
        shutil.copytree(photos / "train", tmp_path / "parts" / name / "train")
    write_pairs(tmp_path / "sorted", [0], "bar/dent")
    theirs = bring(write_pairs(tmp_path / "sorted", [0, 1], "rod"), source=tmp_path / "parts")
    found = [(row.category, row.defect_type) for row in theirs.rows if row.split == "synthetic"]
    assert found == [("bar", "dent"), ("rod", "defect"), ("rod", "defect")]
    with pytest.raises(DefectsmithError, match="--category"):
        bring(write_pairs(tmp_path / "flat", [0]), "b", source=tmp_path / "parts")
    chosen = bring(tmp_path / "flat", "b", source=tmp_path / "parts", categories=["pin"])
    assert list(chosen.manifest.categories) == ["pin"]


@pytest.mark.parametrize(
    "images, masks, out, message",
    [
        ("masks", "images", "out", "Swap IMAGES and --masks"),
        ("images", "none", "out", "is not a folder"),
        ("images", "images", "out", "holds no masks"),
        ("images", "other/masks", "out", "Name each mask like its image"),
        ("images", "masks", ".", "Choose another --out"),
    ],
)
def test_bad_input_is_refused(photos, tmp_path, monkeypatch, images, masks, out, message):
    monkeypatch.chdir(write_pairs(tmp_path, range(2)))
    write_pairs(tmp_path / "other", [3, 4])
    before = contents(tmp_path)
    words = ["import", images, "--masks", masks, "--source", str(photos), "--out", out]
    result = CliRunner().invoke(main, words)
    assert result.exit_code == 1 and message in result.output
    assert contents(tmp_path) == before


@light_patch()
def test_images_without_twins_are_dealt_out_and_every_trained_method_runs(
    bring, ours, run, tmp_path
):
    theirs = bring(write_pairs(tmp_path, [*range(4), *range(20, 28)]))
    assert count_untraced(theirs, "bar") == 8
    scenes = scenes_of(theirs, "bar", 0)
    dealt = [(scene, row) for scene in scenes for row in scene.synthetic + scene.probes]
    assert len(dealt) == 12 and all(row.source in (None, s.photo.file_name) for s, row in dealt)

    for method in ("patch", "segmenter", "classifier"):
        summary = run(theirs, method=method, steps=1, categories=[])
    assert all(math.isfinite(result.image_auroc) for result in summary.run.results)
    assert "8 imported images may show good photos" in wording.notes(summary)["bar"][-1]
    beside = run(ours, "ours", "classifier", steps=1, categories=[])
    (comparison,) = synth_eval.compare([beside.folder, summary.folder])
    assert ("defects", "the recipe's", "imported") in comparison.settings
    assert len(comparison.settings) < 6


def test_an_imported_dataset_is_exported_and_pruned_by_class(bring, tmp_path):
    write_pairs(tmp_path, [0, 1, 20], "dent")
    theirs = bring(write_pairs(tmp_path, [2, 21], "stain"))
    yolo = export(theirs.root, "yolo", tmp_path / "yolo", classes=True)
    assert {"dent", "stain"} <= set(
        yaml.safe_load((yolo / "data.yaml").read_text())["names"].values()
    )
    pruned = open_dataset(prune(theirs.root, tmp_path / "pruned", classes="dent").root)
    assert list(samples(pruned)) == ["stain/s2.png", "stain/s21.png"]


def test_images_of_one_photo_still_reach_every_head(bring, tmp_path):
    for copy in range(4):
        write_pairs(tmp_path, [0], f"kind{copy}")
    scenes = scenes_of(bring(tmp_path), "bar", 0)
    assert {scene.number % 2 for scene in scenes if scene.synthetic} == {0, 1}


@pytest.fixture(scope="module")
def tracer(photos):
    return Tracer(read_image(photos / f"train/good/{seed}.png") for seed in range(10))


@given(st.integers(0, 19), st.integers(0, 200), st.integers(4, 120), st.booleans())
def test_an_image_is_traced_to_its_own_photo_or_to_none(tracer, seed, left, side, is_mirrored):
    image, mask = bar_photo(seed), np.zeros((240, 320), bool)
    mask[60 : 60 + side, left : left + side] = True
    image[mask] = 255 - image[mask]
    if is_mirrored:
        image, mask = image[:, ::-1].copy(), mask[:, ::-1].copy()
    assert tracer.trace(image, mask) == ((seed, not is_mirrored) if seed < 10 else None)
