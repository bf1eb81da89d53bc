"""Defects rendered as changes to a lit surface, and the rule that they stand out from it."""

from typing import get_args

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth import DefectsmithError, load_recipe
from synth.defects.contents import Supplies
from synth.defects.optics import Optics
from synth.defects.part import Part
from synth.defects.paste import FAINTEST_CHANGE, make_sample
from synth.defects.shapes import draw_cover
from synth.plumbing.morphology import dilate, disk
from synth.recipe.kinds import Shape
from synth.recipe.schema import Settings

GENERAL = load_recipe("general").defects
SEEDS = st.integers(0, 2**32)


def surface(grain=0.0, side=256):
    noise = np.random.default_rng(0).normal(128, grain, (side, side))
    return Part(noise.clip(0, 255).astype(np.uint8), np.ones((side, side), bool))


FLAT, GRAINY = surface(), surface(12)


def drawn(part, seed, defect, count=1):
    """The signed change, and the mask."""
    recipe = Settings(defects={"kind": defect}, defects_per_image=count)
    supplies = Supplies(lambda rng: part, lambda folder, rng: part.image)
    sample = make_sample(part, recipe, supplies, np.random.default_rng(seed))
    return sample.image.astype(int) - part.image, sample.mask


def peaks(part, defect):
    return np.array([np.abs(drawn(part, seed, defect)[0]).max() for seed in range(40)])


@pytest.mark.parametrize("angle", [0, 30, 200])
@pytest.mark.parametrize("width", [12, 90])
def test_a_cover_is_anti_aliased_and_has_the_area_asked_for(width, angle):
    cover = draw_cover("ellipse", width, 10, angle, 1, np.random.default_rng(0))
    assert cover.sum() == pytest.approx(np.pi * width * 10 / 4, rel=0.05)
    assert np.count_nonzero((cover > 0) & (cover < 1)) > width


@given(st.sampled_from(get_args(Shape)), st.floats(0.1, 99), st.floats(0.1, 99), SEEDS)
def test_any_shape_can_be_drawn_at_any_size(shape, width, height, seed):
    cover = draw_cover(shape, width, height, seed % 360, 1, np.random.default_rng(seed))
    assert cover.shape[0] % 2 == cover.shape[1] % 2 == 1
    assert 0 <= cover.min() <= cover.max() <= 1


@pytest.mark.parametrize("seed", range(5))
def test_one_light_falls_on_all_defects_of_an_image(seed):
    hollow = {"shape": "ellipse", "width": 12, "height": 12, "content": "same", "blend": "lit"}
    change, mask = drawn(FLAT, seed, hollow, count=4)
    count, labels = cv2.connectedComponents(dilate(mask, disk(9)).view(np.uint8))
    towards = []
    for label in range(1, count):
        bright, dark = (np.argwhere((labels == label) & side) for side in (change > 0, change < 0))
        if len(bright) and len(dark):
            towards.append(complex(*(bright.mean(axis=0) - dark.mean(axis=0))))
    assert len(towards) > 1
    assert np.abs(np.angle(np.array(towards) / towards[0])).max() < 0.8


def test_blur_and_noise_are_the_photos_own():
    rng = np.random.default_rng(0)
    squares = np.kron(np.indices((8, 8)).sum(axis=0) % 2, np.full((32, 32), 150)) + 50
    sharp = squares.astype(np.uint8)
    assert Optics(cv2.GaussianBlur(sharp, (0, 0), 1.5), rng).blur > 1.5 * Optics(sharp, rng).blur
    assert Optics(sharp, rng).noise == 0
    assert Optics(surface(2).image, rng).noise == pytest.approx(2, rel=0.2)


def test_faint_defects_stay_on_smooth_surfaces_and_leave_grainy_ones():
    line = {"shape": "hairline", "aspect": 5, "content": "tone", "blend": "smooth"}
    assert peaks(GRAINY, line).min() < 24
    assert peaks(GRAINY, line | {"stand_out": 4}).min() > 24
    assert peaks(FLAT, line | {"stand_out": 4}).min() < 24


def test_faint_defects_stay_on_slim_parts():
    rod = np.zeros_like(GRAINY.mask)
    rod[120:134] = True
    spot = {"size": 0.1, "content": "tone", "blend": "smooth", "stand_out": 8}
    slim = Part(GRAINY.image, rod)
    assert np.array_equal(peaks(slim, spot), peaks(slim, spot | {"stand_out": 0}))
    assert peaks(GRAINY, spot).min() > peaks(GRAINY, spot | {"stand_out": 0}).min()


def test_a_kind_that_the_surface_hides_gives_way_unless_it_is_alone():
    hidden = {"size": 0.1, "stand_out": 12}
    recipe = Settings(defects={"hidden": hidden, "clear": {"content": "dead"}}, defects_per_image=9)
    sample = make_sample(GRAINY, recipe, Supplies(None, None), np.random.default_rng(0))
    assert {defect.kind for defect in sample.defects} == {"clear"}
    assert drawn(GRAINY, 0, hidden)[1].any()


def test_specks_are_tiny_and_mostly_dark():
    changes = [drawn(FLAT, seed, GENERAL["tiny_speck"])[0] for seed in range(100)]
    assert 65 < sum(change.sum() < 0 for change in changes) < 95
    cores = [np.count_nonzero(np.abs(change) > np.abs(change).max() / 2) for change in changes]
    assert min(cores) <= 5
    assert max(cores) < 36


def test_min_pixels_lets_smaller_defects_through():
    dot = {"shape": "rectangle", "width": 1, "height": 1, "content": "tone"}
    assert drawn(FLAT, 0, dot | {"min_pixels": 1})[1].sum() == 1
    with pytest.raises(DefectsmithError, match="visible"):
        drawn(FLAT, 0, dot)


@given(st.sampled_from([k for k, v in GENERAL.items() if v.blend in ("smooth", "lit")]), SEEDS)
def test_a_smooth_mask_is_tight(kind, seed):
    change, mask = drawn(surface(12, 96), seed, GENERAL[kind].model_copy(update={"stand_out": 0}))
    assert not change[~mask].any()
    assert not mask[~dilate(np.abs(change) >= FAINTEST_CHANGE, disk(3))].any()


def test_a_fracture_shows_the_backdrop_and_a_broken_face():
    plate = np.pad(np.ones((80, 80), bool), 40)
    part = Part(np.where(plate, 100, 250).astype(np.uint8), plate)
    chip = {"content": "fracture", "place": "outline", "size": 0.5, "dark_share": 1}
    changes = np.concatenate([drawn(part, seed, chip)[0].ravel() for seed in range(10)])
    assert np.count_nonzero(changes == 150) > 500
    assert np.count_nonzero(changes < -10) > 500
