"""Masks, however a tool saved them."""

from pathlib import Path

import cv2
import numpy as np

from ..plumbing.decoding import decode
from ..plumbing.images import Mask, brightest_channel

MOST_CLASSES = 32  # in one mask


def read_mask(path: Path) -> Mask:
    """A mask saved as 0/1, 0/255, class numbers, colours, soft edges or transparency."""
    pixels, alpha = decode(path)
    if alpha is not None and not alpha.all():
        pixels = alpha
    values = pixels if pixels.ndim == 2 else brightest_channel(pixels)
    peak = int(values.max())
    bright = values > max(peak // 2, 1)
    if path.suffix.lower() in (".jpg", ".jpeg"):
        return bright
    # Dim pixels are a soft edge when they hug bright ones, and else a class of their own.
    apart = (values > 0) & ~cv2.dilate(bright.view(np.uint8), np.ones((9, 9), np.uint8)).view(bool)
    levels = np.count_nonzero(cv2.calcHist([values], [0], None, [peak + 1], [0, peak + 1]))
    has_classes = peak <= MOST_CLASSES or (levels <= MOST_CLASSES and apart.any())
    return values > 0 if has_classes else bright
