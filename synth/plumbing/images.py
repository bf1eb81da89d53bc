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
from .levels import Levels, white_level_for

Image = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]

SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
MIN_SIDE = 16


def to_working(pixels: NDArray, size: int, levels: Levels | None, name: Path | str) -> Image:
    """Decoded pixels as an 8-bit image at the working size."""
    if pixels.dtype == np.uint16:
        pixels = cv2.convertScaleAbs(
            pixels, alpha=255 / _white(pixels, levels.white if levels else None, name)
        )
    shape = working_shape(pixels.shape, size)
    if min(shape) < MIN_SIDE:
        raise DefectsmithError(f"{name}: under {MIN_SIDE} px across at size {size}; raise `size`")
    return _from_stored(resize(pixels, shape))


def _white(pixels: NDArray, recorded: int | None, path: Path | str) -> int:
    if recorded is None and white_level_for(int(pixels.max())) == 65535:
        return 65535
    if recorded is None or pixels.mean() > recorded:
        bits = (recorded or 255).bit_length()
        raise DefectsmithError(
            f"{path}: its range differs from the {bits}-bit training images'; save it as they are"
        )
    return recorded


def working_shape(shape: tuple[int, ...], size: int) -> tuple[int, int]:
    """The same proportions with as many pixels as a square of this size."""
    scale = size / math.sqrt(shape[0] * shape[1])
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
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / white_level_for(int(pixels.max())))
    return _from_stored(pixels)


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


def _from_stored(pixels: Image) -> Image:
    """One channel when a grey photo was saved with three."""
    if pixels.ndim == 2:
        return pixels
    red, green, blue = cv2.split(pixels)
    if np.array_equal(blue, green) and np.array_equal(green, red):
        return green
    return pixels
