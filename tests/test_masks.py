import logging
from dataclasses import replace

import numpy as np
import pytest

from synth import DefectsmithError, open_dataset
from synth.foreground.automatic import WholeFrame, learn_segmenter
from synth.foreground.masks import object_mask
from synth.recipe.schema import MaskSettings
from synth.rendered import Staging, render

from .helpers import photo, quick_generate, save

DARK = Staging(part=(170, 175, 180), backdrop=(22, 22, 28))
HARD_CASES = {
    "light": Staging(),
    "dark": DARK,
    "graded": Staging(grade=0.45, part=(110, 110, 115)),
    "perforated": Staging(pattern="holes", backdrop=(190, 125, 95), part=(40, 42, 48)),
    "chequered": Staging(pattern="checks", part=(50, 90, 160)),
    "speckled": Staging(pattern="speckle", backdrop=(110, 108, 100), part=(215, 170, 105)),
    "shadow": Staging(shadow=0.45, part=(95, 95, 95), outline="bracket"),
    "glare": replace(DARK, glare=130),
    "touching the border": Staging(centres=((0.2, 0.5),), outline="bracket"),
    "in a corner": replace(DARK, centres=((0.8, 0.8),)),
    "pale on pale": Staging(part=(232, 230, 226), backdrop=(212, 212, 212), shadow=0.08),
    "several": Staging(centres=((0.27, 0.27), (0.73, 0.35), (0.42, 0.74)), radius=0.18),
    "false holes": replace(DARK, spots=True),
}


def scenes(staging, count=8, size=256):
    rng = np.random.default_rng(0)
    return zip(*(render(staging, size, rng) for _ in range(count)), strict=True)


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def mean_iou(staging):
    images, truths = scenes(staging)
    segmenter = learn_segmenter(images)
    assert not isinstance(segmenter, WholeFrame), segmenter
    return np.mean([iou(segmenter(i), t) for i, t in zip(images, truths, strict=True)])


def test_automatic_masks_match_rendered_outlines():
    scores = {name: mean_iou(staging) for name, staging in HARD_CASES.items()}
    print(scores)
    assert np.mean(list(scores.values())) >= 0.95, scores
    assert min(scores.values()) >= 0.9, scores


def test_real_holes_stay_and_false_ones_are_filled():
    images, truths = scenes(HARD_CASES["false holes"])
    mask = learn_segmenter(images)(images[0])
    centre = tuple(np.argwhere(truths[0]).mean(axis=0).astype(int))
    assert not mask[centre]
    assert mask[truths[0] & (images[0].max(axis=2) < 60)].mean() > 0.95


@pytest.mark.parametrize("pattern", ["none", "weave", "speckle", "holes", "checks", "grid"])
@pytest.mark.parametrize("light", [{"grade": 0.2}, {"grade": 0.6}, {"vignette": 0.6}], ids=str)
def test_textures_are_recognised(pattern, light):
    images, _ = scenes(Staging(outline="none", pattern=pattern, **light), 6)
    assert isinstance(learn_segmenter(images), WholeFrame)


@pytest.mark.parametrize(
    "settings",
    [{"method": "otsu"}, {"method": "threshold", "threshold": 170}],
    ids=lambda settings: settings["method"],
)
def test_threshold_masks_find_the_part(settings):
    (image,), (truth,) = scenes(Staging(), 1)
    assert iou(object_mask(image, MaskSettings(**settings), None), truth) > 0.97


def test_region_and_exclusions_bound_every_defect(parts, tmp_path):
    mask = "mask: {method: region, region: [0, 0, 1, 0.5], exclude: [[0, 0, 0.5, 1]]}\ncrop: false"
    dataset = quick_generate(parts / "rendered_gear", tmp_path, mask, count=40)
    rows = dataset.select("rendered_gear", "synthetic")
    assert dataset.mask(rows[0].object_mask).sum() == 32 * 32
    assert not np.any([dataset.mask(row.mask_file_name)[:, :32] for row in rows])


def test_users_masks_are_paired_by_name(tmp_path):
    images, truths = scenes(Staging(), 3, 64)
    for n, (image, truth) in enumerate(zip(images, truths, strict=True)):
        save(tmp_path / "gear" / f"{n}.png", image)
        save(tmp_path / "outlines" / f"{n}_mask.png", truth.astype(np.uint8))
    recipe = "mask: {method: folder, folder: outlines}"
    dataset = quick_generate(tmp_path / "gear", tmp_path, recipe)
    for row, truth in zip(dataset.select("gear", "train"), truths, strict=True):
        assert np.array_equal(dataset.mask(row.object_mask), truth)

    (tmp_path / "outlines" / "1_mask.png").unlink()
    with pytest.raises(DefectsmithError, match=r"no mask for 1\.png"):
        quick_generate(tmp_path / "gear", tmp_path, recipe)


def test_one_drawn_mask_is_scaled_to_every_photo(tmp_path):
    for n, size in enumerate((64, 96, 128)):
        save(tmp_path / "gear" / f"{n}.png", photo(n, size))
    drawn = np.zeros((200, 200), np.uint8)
    recipe = "crop: false\nmask: {method: file, file: gear/plank.png}"  # it lies among the photos
    for width in (100, 50):  # redrawing it makes another dataset
        drawn[:] = 255 * (np.arange(200) < width)
        save(tmp_path / "gear" / "plank.png", drawn)
        if width == 50:
            with pytest.raises(DefectsmithError, match="overwrite"):
                quick_generate(tmp_path / "gear", tmp_path, recipe)
        dataset = quick_generate(tmp_path / "gear", tmp_path, recipe, overwrite=True)
        masks = [dataset.mask(row.object_mask) for row in dataset.select("gear", "train")]
        assert len(masks) == 3
        assert all((mask == (np.arange(64) < 0.32 * width)).all() for mask in masks)


@pytest.mark.parametrize(
    ("mask", "problem"),
    [
        ("{method: file}", "go together"),
        ("{method: file, file: absent.png}", r"absent\.png is not a file"),
        ("{method: file, file: black.png}", r"black\.png marks nothing"),
        ("{method: file, file: photo.png}", r"photo\.png looks like a photo"),
        ("{method: file, file: base.yaml}", r"base\.yaml"),
    ],
)
def test_a_bad_drawn_mask_is_refused(parts, tmp_path, mask, problem):
    save(tmp_path / "black.png", np.zeros((8, 8), np.uint8))
    save(tmp_path / "photo.png", photo())
    with pytest.raises(DefectsmithError, match=problem):
        quick_generate(parts / "rendered_gear", tmp_path, f"mask: {mask}")


def test_empty_and_unusual_masks_are_named(tmp_path, caplog):
    odd = {"empty": Staging(outline="none"), "small": Staging(radius=0.15)}
    stagings = {str(n): Staging() for n in range(8)} | odd
    for seed, (name, staging) in enumerate(stagings.items()):
        save(
            tmp_path / "gear" / f"{name}.png", render(staging, 128, np.random.default_rng(seed))[0]
        )
    with caplog.at_level(logging.WARNING):
        quick_generate(tmp_path / "gear", tmp_path, "mask: {method: auto}", count=20)
    dataset = open_dataset(tmp_path / "out")
    info = dataset.manifest.categories["gear"]
    assert (info.empty_masks, info.unusual_masks) == (["empty.png"], ["small.png"])
    assert "empty.png" in caplog.text and "small.png" in caplog.text
    assert not any("empty" in row.source for row in dataset.select("gear", "synthetic"))
