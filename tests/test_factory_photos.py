"""A model of a small part on a large backdrop, used on whole photos as a line takes them."""

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

import synth_eval
from synth_eval.cli import main

from .helpers import bar_photo, quick_generate, save, write_bars


def stained(image, centre):
    return cv2.circle(image, centre, 6, (230, 30, 20), cv2.FILLED)


@pytest.fixture(scope="module")
def bars(weights, tmp_path_factory):
    home = tmp_path_factory.mktemp("bars")
    source = write_bars(home / "bar", 20, folder="train/good")
    save(source / "test/good/0.png", bar_photo(50))
    save(source / "test/stain/0.png", stained(bar_photo(51), (190, 108)))
    dataset = quick_generate(source, home, "size: 96", count=100)
    options = synth_eval.Options("resnet18", weights, steps=40, device="cpu")
    return synth_eval.run(dataset.root, home / "run", methods=["patch"], options=options)


@pytest.fixture(scope="module")
def model(bars):
    return synth_eval.load_model(bars.folder / bars.run.results[0].model)


def test_a_whole_photo_scores_as_its_crop_did_in_the_run(bars, model):
    assert model.info.crop.share < 0.3
    photos = [bar_photo(50), stained(bar_photo(51), (190, 108))]
    scores = [own.score for own in synth_eval.predict(model, photos)]
    assert scores == pytest.approx([i.score for i in bars.entries[0].details[0].test], abs=1e-3)


def test_a_defect_is_placed_in_the_whole_photos_pixels(model):
    (found,) = synth_eval.predict(model, stained(bar_photo(51), (190, 108)))
    region = found.regions[0]
    assert region.x < 190 < region.x + region.width < 230
    assert region.y < 108 < region.y + region.height < 150
    assert np.hypot(*np.subtract(divmod(found.map.argmax(), 320), (108, 190))) < 12
    assert (found.map[:40] == found.map.min()).all()


def test_a_speck_far_from_the_part_changes_nothing(model):
    clean, dirty = synth_eval.predict(model, [bar_photo(50), stained(bar_photo(50), (20, 20))])
    assert dirty.score == pytest.approx(clean.score, abs=1e-4)


@pytest.mark.parametrize("centre", [None, (70, 40), (160, 150)])
def test_a_missing_or_misplaced_part_is_defective(centre, model):
    assert synth_eval.predict(model, bar_photo(50, centre=centre))[0].verdict == "defective"


def test_the_exported_model_crops_by_itself(bars, model, tmp_path):
    exported = synth_eval.export(bars.folder / bars.run.results[0].model, tmp_path / "bar.onnx")
    photo = stained(bar_photo(51), (190, 108))
    (own,), (other,) = (synth_eval.predict(each, photo) for each in (model, exported))
    assert other.score == pytest.approx(own.score, abs=1e-2)
    np.testing.assert_allclose(other.map, own.map, atol=1e-2)


@pytest.mark.parametrize(
    ("change", "word"),
    [
        (lambda image: image // 2, "darker"),
        (lambda image: cv2.GaussianBlur(image, (0, 0), 4), "softer focus"),
        (lambda image: cv2.multiply(image, (1.1, 1, 0.75, 0)), "another colour cast"),
        (lambda image: np.roll(image, 45, axis=0), "another view"),
    ],
)
def test_a_changed_camera_is_named(change, word, model):
    assert word in synth_eval.predict(model, change(bar_photo(50)))[0].camera_changes


def test_ordinary_drift_and_defects_are_no_change_of_camera(model):
    photos = [cv2.convertScaleAbs(bar_photo(50), alpha=gain) for gain in (0.85, 1, 1.15)]
    photos.append(stained(bar_photo(51), (190, 108)))
    assert [own.camera_changes for own in synth_eval.predict(model, photos)] == [()] * 4


def test_the_command_says_so_and_a_later_batch_does_not(bars, tmp_path):
    path, out = bars.folder / bars.run.results[0].model, tmp_path / "verdicts"
    for gain, is_changed in ((0.4, True), (1, False)):
        photo = save(tmp_path / "new.png", cv2.convertScaleAbs(bar_photo(50), alpha=gain))
        words = ["predict", path, photo, "--out", out, "--overwrite"]
        said = CliRunner().invoke(main, list(map(str, words))).output
        assert ("may have changed" in said) == (out / "camera.csv").exists() == is_changed
