"""Masks, however a tool saved them."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from ..plumbing.decoding import decode
from ..plumbing.errors import DefectsmithError
from ..plumbing.images import Mask, brightest_channel

Colour = tuple[int, ...]  # one value for grey, and three for RGB

BLACK: Colour = (0,)
MOST_CLASSES = 32  # in one mask
VOTERS = 5  # masks that decide a category's ground


def read_mask(path: Path, ground: Colour = BLACK) -> Mask:
    """A mask of defects. `ground` is its background, unless the file plainly shows another."""
    pixels = _painted(path)
    return _unlike(_shown_ground(pixels, 0.95, 0.8) or ground, pixels, path)


def read_object_mask(path: Path) -> Mask:
    """A mask of a part, which may fill the frame, so that only black can be its ground."""
    return _unlike(BLACK, _painted(path), path)


def usual_ground(paths: Iterable[Path]) -> Colour:
    """The background of a set of masks. One mask cannot show it if it is blank or mostly defect."""
    votes: list[Colour] = []
    for path in paths:
        try:
            pixels = _painted(path)
        except DefectsmithError:
            continue  # it is reported with the other unreadable files
        if (pixels != pixels[0, 0]).any():
            votes.append(_shown_ground(pixels, 0.7, 0.5) or BLACK)
        if len(votes) == VOTERS:
            break
    return Counter(votes).most_common(1)[0][0] if votes else BLACK


def is_drawn(path: Path) -> bool:
    """Whether an image is flat colours on a flat ground, as a mask is and a photo is not."""
    try:
        pixels, alpha = decode(path)
    except DefectsmithError:
        return False
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    grey = grey if alpha is None else np.where(alpha > 0, grey, 0)
    counts = _histogram(grey)
    if np.count_nonzero(counts) <= 8:
        return True
    if counts.max() < 0.3 * grey.size:
        return False
    # A cut-out or a backlit photo has a flat ground too, but its part has texture.
    values = np.abs(grey.astype(np.int32) - counts.argmax())
    marked = (values > values.max() // 2).view(np.uint8)
    inner = cv2.erode(marked, np.ones((5, 5), np.uint8)).view(bool)
    if not inner.any():
        return True
    flat_share = np.sort(np.bincount(grey[inner]))[-4:].sum() / np.count_nonzero(inner)
    # JPEG and soft edges ripple the paint, which is then still a pure colour.
    paint = np.median(pixels[inner], axis=0) / np.iinfo(pixels.dtype).max
    return bool(flat_share >= (0.4 if np.all(np.abs(paint - 0.5) > 0.44) else 0.9))


def _painted(path: Path) -> NDArray:
    pixels, alpha = decode(path)
    return np.ascontiguousarray(pixels if alpha is None or alpha.all() else alpha)


def _shown_ground(pixels: NDArray, of_border: float, of_area: float) -> Colour | None:
    """The colour that covers these shares of the border and of the area, but not everything."""
    layers = np.atleast_3d(pixels)
    border = np.concatenate([layers[0], layers[-1], layers[:, 0], layers[:, -1]])
    colour = np.median(border, axis=0).astype(int)
    slack = int(colour.max()) // 32  # for JPEG's ringing
    if (np.abs(border - colour).max(axis=1) <= slack).mean() < of_border:
        return None
    low, high = (colour - slack).tolist(), (colour + slack).tolist()
    area = cv2.countNonZero(cv2.inRange(pixels, tuple(low), tuple(high))) / layers[..., 0].size
    if not of_area <= area < 1:
        return None
    return tuple(colour.tolist()) if np.ptp(colour) else (int(colour[0]),)


def _unlike(ground: Colour, pixels: NDArray, path: Path) -> Mask:
    """The marks, as 0/1, 0/255, class numbers, colours or soft edges."""
    if ground != BLACK:
        pixels = np.abs(np.atleast_3d(pixels) - np.array(ground, np.int32)).astype(np.uint16)
        pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels
    values = pixels if pixels.ndim == 2 else brightest_channel(pixels)
    peak = int(values.max())
    bright = values > max(peak // 2, 1)
    if path.suffix.lower() in (".jpg", ".jpeg", ".jfif"):
        return _faint_jpeg(values, path) if 0 < peak <= 8 and ground == BLACK else bright
    if peak <= MOST_CLASSES:
        return values > 0
    # Dim pixels are a soft edge when they hug bright ones, and else a class of their own.
    apart = (values > 0) & ~cv2.dilate(bright.view(np.uint8), np.ones((9, 9), np.uint8)).view(bool)
    has_classes = apart.any() and np.count_nonzero(_histogram(values)) <= MOST_CLASSES
    return values > 0 if has_classes else bright


def _faint_jpeg(values: NDArray, path: Path) -> Mask:
    """Class numbers survive JPEG only at its finest settings."""
    with PIL.Image.open(path) as image:
        steps = getattr(image, "quantization", {}).get(0, [1])
    if steps[0] > 2:
        raise DefectsmithError(
            f"{path}: JPEG has blurred away this mask's small values; save the original as PNG"
        )
    return values > 0


def _histogram(values: NDArray) -> NDArray:
    levels = int(values.max()) + 1
    return cv2.calcHist([values], [0], None, [levels], [0, levels]).ravel()
