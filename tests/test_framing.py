"""Crops, native sizes, windows of large frames, and the variation that is learnt."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import synth
from synth.dataset.schema import Crop, Variation
from synth.dataset.variation import vary
from synth.plumbing.errors import DefectsmithError

from .helpers import bar_photo, photo, quick_generate, save, write_bars, write_recipe

STILL = {"turn": 0, "shift": 0, "light": 0, "colour": 0, "blur": 0, "jpeg": 100}


def info_of(dataset):
    (info,) = dataset.manifest.categories.values()
    return info


def test_a_small_part_gets_the_pixels_and_is_never_cut(tmp_path):
    dataset = quick_generate(write_bars(tmp_path / "bar"), tmp_path)
    crop = info_of(dataset).crop
    assert crop.share < 0.3
    assert crop.width * crop.height == pytest.approx(64**2, rel=0.1)
    for row in dataset.select("bar", "train"):
        mask = dataset.mask(row.object_mask)
        assert mask.shape == dataset.shape(row.file_name) == crop.shape
        assert mask.sum() == mask[2:-2, 2:-2].sum() > 0.2 * mask.size
    for row in dataset.select("bar", "synthetic"):
        clean = ~dataset.mask(row.mask_file_name)
        assert np.array_equal(dataset.image(row.file_name)[clean], dataset.image(row.source)[clean])


def test_the_papers_recipe_and_crop_false_keep_the_frame(tmp_path):
    assert not synth.load_recipe("paper").crop
    dataset = quick_generate(write_bars(tmp_path / "bar"), tmp_path, "crop: false")
    assert info_of(dataset).crop is None
    assert dataset.shape(dataset.rows[0].file_name) == (55, 74)


def test_excluded_boxes_are_fractions_of_the_whole_frame(tmp_path):
    extra = "mask: {exclude: [[0, 0, 0.5, 1]]}"
    dataset = quick_generate(write_bars(tmp_path / "bar"), tmp_path, extra, count=30)
    crop = info_of(dataset).crop
    marked = np.any([dataset.mask(r.mask_file_name) for r in dataset.select("bar", "synthetic")], 0)
    assert crop.x + np.flatnonzero(marked.any(0))[0] >= crop.frame_width // 2 - 1


def test_a_real_defect_outside_the_crop_is_named_and_recorded(tmp_path, caplog):
    source = write_bars(tmp_path / "bar", folder="train/good")
    mask = np.zeros((240, 320), np.uint8)
    mask[5:25, 5:25] = 255
    save(source / "test/good/0.png", bar_photo(98))
    save(source / "test/dirt/0.png", bar_photo(99))
    save(source / "ground_truth/dirt/0.png", mask)
    dataset = quick_generate(source, tmp_path)
    assert [row.cropped_away for row in dataset.select("bar", "test") if row.label] == [1]
    assert "crop: false" in caplog.text


def test_native_keeps_every_pixel(tmp_path):
    source = write_bars(tmp_path / "bar")
    dataset = quick_generate(source, tmp_path, "size: native\ncrop: false")
    assert np.array_equal(dataset.image("bar/train/good/3.png"), bar_photo(3))


@pytest.mark.parametrize(("smallest", "width"), [(16, 160), (2, 320), (100, 74)])
def test_the_smallest_defect_sets_the_scale(smallest, width, tmp_path):
    extra = f"smallest_defect: {smallest}\ncrop: false"
    dataset = quick_generate(write_bars(tmp_path / "bar"), tmp_path, extra)
    assert dataset.shape(dataset.rows[0].file_name)[1] == pytest.approx(width, abs=1)


def test_large_frames_are_stored_as_windows_of_their_sources(tmp_path):
    for seed in range(4):
        save(tmp_path / f"gear/{seed}.png", cv2.resize(photo(seed), (900, 700)))
    dataset = quick_generate(tmp_path / "gear", tmp_path, "size: native\nmask: {method: full}")
    for row in dataset.select("gear", "synthetic"):
        image, mask = dataset.image(row.file_name), dataset.mask(row.mask_file_name)
        twin = dataset.image(row.source)[row.window.slices]
        assert mask.shape == row.window.shape == (320, 320)
        assert np.array_equal(image[~mask], twin[~mask])
        assert (image != twin).any()


@pytest.mark.parametrize(("degrees", "extra", "turn"), [(1, "", 6), (90, "", 180), (90, "0", 0)])
def test_turning_is_learnt_from_the_masks_unless_declared(degrees, extra, turn, tmp_path):
    source = write_bars(tmp_path / "bar", degrees=degrees)
    dataset = quick_generate(source, tmp_path, extra and f"variation: {{turn: {extra}}}")
    assert info_of(dataset).variation.turn == turn


def test_init_says_how_small_a_defect_will_be_seen(tmp_path):
    for seed in range(4):
        save(tmp_path / f"gear/{seed}.png", cv2.resize(photo(seed), (1280, 1280)))
    (finding,) = synth.init(tmp_path / "gear", tmp_path / "recipe.yaml")
    assert finding.smallest_defect == math.ceil(8 * finding.scale)
    assert f"about {finding.smallest_defect} px" in (tmp_path / "recipe.yaml").read_text()


@pytest.mark.parametrize("line", ["size: large", "size: 8", "variation: {turn: 200}"])
def test_a_wrong_value_gets_one_message(line, tmp_path):
    with pytest.raises(DefectsmithError) as error:
        synth.load_recipe(write_recipe(tmp_path, line))
    assert len(str(error.value).splitlines()) == 2


@given(st.integers(0, 999))
def test_views_vary_only_as_declared(seed):
    image, rng = photo(), np.random.default_rng(seed)
    assert np.array_equal(vary(image, Variation(**STILL), rng), image)
    flipped = vary(image, Variation(**STILL, upside_down=True), rng)
    assert np.array_equal(flipped, image) or np.array_equal(flipped, image[::-1, ::-1])
    grey = np.dstack([image[..., 0]] * 3)
    assert np.ptp(vary(grey, Variation(colour=0.5), rng), axis=2).max() == 0


@given(st.integers(0, 50), st.integers(10, 50), st.integers(20, 300))
def test_a_scaled_crop_stays_inside_itself(x, width, frame):
    crop = Crop(x=x, y=0, width=width, height=100, frame_width=100, frame_height=100)
    scaled = crop.at((frame, frame))
    assert crop.at(crop.frame) == crop
    assert 0 <= scaled.x - x * frame / 100 < 1
    assert 0 <= (x + width) * frame / 100 - (scaled.x + scaled.width) < 1
