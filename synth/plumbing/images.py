"""The one image reader, shared by generation and prediction.

An image is a uint8 array: (H, W) when grey and (H, W, 3) RGB otherwise.
"""

import math
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from .decoding import read_photo
from .errors import DefectsmithError
from .formats import FORMAT_OF_SUFFIX
from .levels import Levels, fits, levels_for, measure

Image = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]

SUFFIXES = set(FORMAT_OF_SUFFIX)  # with those that are refused, so that none is passed over
MIN_SIDE = 16
LARGEST_SIZE = 4096
ROWS_AT_ONCE = 256  # where a whole photo at once would be copied


def to_working(
    pixels: NDArray, shape: tuple[int, int], levels: Levels | None, name: Path | str
) -> Image:
    """Grey or RGB pixels of 8 or 16 bits, as an 8-bit image of the working shape."""
    if min(shape) < MIN_SIDE:
        raise DefectsmithError(f"{name}: under {MIN_SIDE} px across when scaled; raise `size`")
    if not fits(pixels, levels):
        black, white = levels or (0, 255)
        usual = f"{black} to {white}" if black else f"{white.bit_length()}-bit"
        raise DefectsmithError(
            f"{name}: its range differs from the training images' ({usual} values), as it holds "
            f"{pixels.min()} to {pixels.max()}; save it with their bit depth, or check the exposure"
        )
    return _grey_if_colourless(resize(in_8_bits(pixels, levels), shape))


def in_8_bits(pixels: NDArray, levels: Levels | None) -> Image:
    if pixels.dtype == np.uint8:
        return pixels
    levels = levels or Levels(0, 65535)
    image, gain = np.empty(pixels.shape, np.uint8), 255 / max(levels.white - levels.black, 1)
    for rows, into in zip(strips(pixels), strips(image), strict=True):
        above_black = np.maximum(rows, levels.black) - levels.black if levels.black else rows
        into[:] = cv2.convertScaleAbs(above_black, alpha=gain).reshape(into.shape)
    return image


def strips(pixels: NDArray) -> list[NDArray]:
    return [pixels[top : top + ROWS_AT_ONCE] for top in range(0, len(pixels), ROWS_AT_ONCE)]


def working_shape(shape: tuple[int, ...], size: int, native: bool = False) -> tuple[int, int]:
    """The same proportions with as many pixels as a square of this size, or if native no more."""
    scale = min(size / math.sqrt(shape[0] * shape[1]), 1 if native else math.inf)
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def resize(image: NDArray, shape: tuple[int, ...]) -> NDArray:
    shrinks = shape[0] <= image.shape[0] and shape[1] <= image.shape[1]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cv2.resize(image, (shape[1], shape[0]), interpolation=method)


def resize_mask(mask: Mask, shape: tuple[int, ...]) -> Mask:
    return resize(mask_as_image(mask), shape) > 127


def read_image(path: Path) -> Image:
    """An image at its own size, with 16 bits scaled by its own range."""
    pixels = read_photo(path).pixels
    if pixels.dtype == np.uint16:
        pixels = in_8_bits(pixels, levels_for([measure(pixels)]))
    return _grey_if_colourless(np.ascontiguousarray(pixels))


def mask_as_image(mask: Mask) -> Image:
    return mask.view(np.uint8) * np.uint8(255)


def encode_png(image: Image) -> bytes:
    pixels = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    # OpenCV's default is faster and smaller than any explicit compression level.
    return cv2.imencode(".png", pixels)[1].tobytes()


def brightest_channel(image: NDArray) -> NDArray:
    return np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2])


def as_rgb(image: Image) -> Image:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def as_grey(image: Image) -> Image:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def _grey_if_colourless(image: Image) -> Image:
    """One channel when a grey photo was saved with three."""
    if image.ndim == 2:
        return image
    middle = image[len(image) // 2, None]  # nearly every colour photo shows it in this row
    for red, green, blue in map(cv2.split, [middle, *strips(image)]):
        if not (np.array_equal(red, green) and np.array_equal(green, blue)):
            return image
    return cv2.extractChannel(image, 1)
