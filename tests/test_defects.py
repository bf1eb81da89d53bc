from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synth import DefectsmithError
from synth.defects.contents import Supplies
from synth.defects.effects import apply_effect
from synth.defects.part import Part
from synth.defects.paste import VISIBLE_CHANGE, make_sample
from synth.defects.shapes import draw_shape
from synth.plumbing.images import as_grey
from synth.recipe.kinds import EFFECT_AMOUNTS, Blend, Content, Effect, Shape
from synth.recipe.schema import Settings
from synth.rendered import Staging, render

IMAGE, OUTLINE = render(Staging(spots=True), 128, np.random.default_rng(0))
OTHER = Part(*render(Staging(part=(40, 90, 200)), 128, np.random.default_rng(1)))
NOISE = np.random.default_rng(2).integers(256, size=(64, 64, 3), dtype=np.uint8)
SUPPLIES = Supplies(lambda rng: OTHER, lambda folder, rng: NOISE)


def sample_of(part, seed, count=1, **defect):
    recipe = Settings(defects={"kind": defect}, defects_per_image=count)
    return make_sample(part, recipe, SUPPLIES, np.random.default_rng(seed))


def change(sample, part):
    return np.abs(sample.image.astype(int) - part.image).reshape(*part.mask.shape, -1).max(axis=2)


@pytest.mark.parametrize("blend", get_args(Blend))
@pytest.mark.parametrize("content", get_args(Content))
@settings(max_examples=14)
@given(
    shape=st.sampled_from(get_args(Shape)),
    stand_out=st.sampled_from([0, 1]),
    seed=st.integers(0, 2**32),
    grey=st.booleans(),
    whole_frame=st.booleans(),
    place=st.sampled_from(["part", "outline"]),
)
def test_every_defect_has_an_exact_mask(
    shape, stand_out, content, blend, seed, grey, whole_frame, place
):
    part = Part((as_grey(IMAGE) if grey else IMAGE)[20:], OUTLINE[20:] | whole_frame)
    defect = {
        "shape": shape,
        "content": content,
        "blend": blend,
        "place": place,
        "stand_out": stand_out,
        "size": (0.1, 0.6),
        "textures": "noise" if content == "texture" else None,
        "effects": [{"type": "none"}, {"type": "gaussian_noise", "amount": 40}],
    }
    sample, again = (sample_of(part, seed, 2, **defect) for _ in range(2))
    assert sample.image.shape == part.image.shape
    assert not change(sample, part)[~sample.mask].any()
    assert change(sample, part).max() >= VISIBLE_CHANGE
    assert not sample.mask[~part.mask].any()
    assert sample.image.tobytes() == again.image.tobytes()
    assert sample.mask.tobytes() == again.mask.tobytes()
    assert {drawn.kind for drawn in sample.defects} == {"kind"}


@given(st.integers(0, 2**32))
def test_patches_are_cut_from_the_part_alone(seed):
    scene = np.where(OUTLINE[..., None], NOISE.repeat(2, 0).repeat(2, 1) // 4, 255).astype(np.uint8)
    sample = sample_of(Part(scene, OUTLINE), seed, shape="rectangle", size=0.5)
    assert sample.image[sample.mask].max() < 230  # interpolation may touch the rim, no more


def test_only_spill_and_anywhere_leave_the_part():
    part = Part(IMAGE, OUTLINE)
    for defect in ({"spill": 8, "place": "outline", "content": "warp"}, {"place": "anywhere"}):
        assert any(sample_of(part, seed, **defect).mask[~OUTLINE].any() for seed in range(10))


def test_a_paste_that_cannot_be_seen_is_an_error():
    flat = Part(np.full((64, 64), 90, np.uint8), np.ones((64, 64), bool))
    with pytest.raises(DefectsmithError, match="visible"):
        sample_of(flat, 0, content="elsewhere")


@pytest.mark.parametrize("angle", [0, 30, 90, 200])
def test_shapes_have_the_size_asked_for(angle):
    rng = np.random.default_rng(0)
    assert draw_shape("rectangle", 40, 12, angle, 1, rng).sum() == pytest.approx(480, rel=0.12)
    assert draw_shape("ellipse", 40, 20, angle, 1, rng).sum() == pytest.approx(628, rel=0.1)


@pytest.mark.parametrize("name", EFFECT_AMOUNTS)
def test_effects_change_the_patch_and_repeat(name):
    effect = Effect(type=name)
    first, second = (apply_effect(effect, NOISE, 1, np.random.default_rng(3))[0] for _ in range(2))
    assert np.array_equal(first, second)
    assert not np.array_equal(first, NOISE)
    assert apply_effect(effect, as_grey(NOISE), 1, np.random.default_rng(3))[0].ndim == 2


def test_noise_is_in_grey_levels():
    flat, effect = np.full((99, 99, 3), 128, np.uint8), Effect(type="gaussian_noise", amount=10)
    noisy = apply_effect(effect, flat, 1, np.random.default_rng(0))[0]
    assert noisy.std() == pytest.approx(10, rel=0.05)


def test_any_pixel_level_transform_can_be_named():
    effect = Effect(type="albumentations", name="InvertImg")
    assert np.array_equal(apply_effect(effect, NOISE, 1, np.random.default_rng(0))[0], 255 - NOISE)


@pytest.mark.parametrize(
    "name", ["GlassBlur", "Superpixels", "Downscale", "FancyPCA", "PlasmaShadow", "ToGray"]
)
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (3, 3), (9, 9), (5, 30)])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_named_transforms_take_thin_patches(name, shape):
    effect, patch = Effect(type="albumentations", name=name), NOISE[: shape[0], : shape[1]]
    assert apply_effect(effect, patch, 1, np.random.default_rng(0))[0].shape == patch.shape


def test_a_defect_that_its_transform_cannot_take_is_drawn_again():
    effects = [{"type": "albumentations", "name": "GlassBlur", "args": {"max_delta": 15}}]
    effects.append({"type": "albumentations", "name": "Superpixels", "args": {"max_size": 2}})
    for seed in range(10):
        assert sample_of(Part(IMAGE, OUTLINE), seed, effects=effects, aspect=(4, 9)).mask.any()
