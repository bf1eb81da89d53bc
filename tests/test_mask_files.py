import cv2
import numpy as np
import PIL.Image
import pytest

from synth import DefectsmithError
from synth.source.mask_files import read_mask, read_object_mask, usual_ground

from .helpers import save

MASK = np.zeros((40, 60), bool)
MASK[10:25, 5:20] = MASK[10:25, 35:50] = True
LEFT = np.arange(60) < 30


@pytest.mark.parametrize(
    "pixels",
    [
        MASK,
        MASK.astype(np.uint8),
        MASK.astype(np.uint16),
        MASK * np.uint8(255),
        (MASK * np.where(LEFT, 1, 4)).astype(np.uint8),
        (MASK[..., None] * np.where(LEFT[:, None], (255, 0, 0), (0, 0, 100))).astype(np.uint8),
        np.dstack([np.full((40, 60, 3), 255), MASK * 255]).astype(np.uint8),
    ],
    ids=["1-bit", "0/1", "16-bit 0/1", "0/255", "classes", "coloured", "transparent"],
)
def test_masks_agree_however_they_were_saved(pixels, tmp_path):
    assert np.array_equal(read_mask(save(tmp_path / "m.png", pixels)), MASK)


@pytest.mark.parametrize(("name", "blur"), [("m.png", 1.5), ("m.png", 0.6), ("m.jpg", 0.1)])
def test_soft_masks_are_cut_halfway(name, blur, tmp_path):
    soft = cv2.GaussianBlur(MASK * np.uint8(255), (0, 0), blur)
    assert (read_mask(save(tmp_path / name, soft)) != MASK).sum() <= 24  # rounded corners


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize(
    ("ground", "paint"),
    [(255, 0), ((255, 255, 255), (255, 0, 0)), ((0, 215, 255), (255, 0, 0)), ((68, 1, 84), 250)],
)
def test_masks_on_a_white_or_coloured_ground(ground, paint, suffix, tmp_path):
    pixels = np.where(MASK[..., None], paint, ground).astype(np.uint8).squeeze()
    path = save(tmp_path / f"m{suffix}", pixels, quality=95)
    wrong = read_mask(path, usual_ground([path])) != MASK
    assert wrong.sum() <= (40 if suffix == ".jpg" else 0)


def test_a_palette_whose_first_colour_is_not_black(tmp_path):
    image = PIL.Image.fromarray(MASK * np.where(LEFT, 1, 2).astype(np.uint8))
    image.putpalette([90, 90, 200, 0, 0, 0, 128, 0, 0])
    image.save(tmp_path / "m.png")
    assert np.array_equal(read_mask(tmp_path / "m.png"), MASK)


def test_the_other_masks_decide_what_an_all_white_one_means(tmp_path):
    white = save(tmp_path / "white.png", np.ones_like(MASK))
    on_black, on_white = save(tmp_path / "a.png", MASK), save(tmp_path / "b.png", ~MASK)
    assert read_mask(white, usual_ground([white, on_black])).all()
    assert not read_mask(white, usual_ground([white, on_white])).any()


def test_a_part_may_fill_the_frame(tmp_path):
    assert np.array_equal(read_object_mask(save(tmp_path / "m.png", ~MASK)), ~MASK)


def test_class_numbers_in_a_jpeg_are_read_only_if_they_survived(tmp_path):
    fine = save(tmp_path / "fine.jpg", MASK.astype(np.uint8), quality=100)
    assert (read_mask(fine) != MASK).sum() <= 45
    with pytest.raises(DefectsmithError, match=r"coarse\.jpg.*PNG"):
        read_mask(save(tmp_path / "coarse.jpg", MASK.astype(np.uint8), quality=75))
