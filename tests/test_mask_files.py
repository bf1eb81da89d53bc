import cv2
import numpy as np
import pytest

from synth.source.mask_files import read_mask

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
