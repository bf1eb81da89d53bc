"""The one image reader, shared by generation and prediction.

An image is a uint8 array: (H, W) when grey and (H, W, 3) RGB otherwise.
"""

import io
import math
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from .errors import DefectsmithError
from .shared_state import warnings_ignored

Image = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]

SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
MAX_PIXELS = 170_000_000
MIN_SIDE = 16

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def decode(path: Path, flags: int = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR) -> NDArray:
    """Pixels as stored (8 or 16 bits; grey or BGR), turned upright by their EXIF tag."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise DefectsmithError(f"{path}: {error.strerror}") from error
    if not content:
        raise DefectsmithError(f"{path}: the file is empty")
    try:
        # Only the header is read here, so that a huge image is refused before it is unpacked.
        with warnings_ignored():
            if math.prod(PIL.Image.open(io.BytesIO(content)).size) > MAX_PIXELS:
                raise PIL.Image.DecompressionBombError
        # imdecode, unlike imread, refuses a truncated JPEG.
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except PIL.Image.DecompressionBombError as error:
        raise DefectsmithError(f"{path}: over {MAX_PIXELS // 10**6} megapixels") from error
    except (OSError, ValueError, cv2.error):
        pixels = None
    if pixels is None:
        raise DefectsmithError(f"{path}: truncated, or not an image")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise DefectsmithError(f"{path}: {pixels.dtype} pixels; save it with 8 or 16 bits")
    return pixels


def white_level_for(peak: int) -> int:
    """The full scale of the shallowest usual sensor that can give this value."""
    return next(2**bits - 1 for bits in (8, 10, 12, 14, 16) if peak < 2**bits)


def to_working(pixels: NDArray, size: int, white_level: int | None, path: Path) -> Image:
    """Decoded pixels as an 8-bit image at the working size."""
    if pixels.dtype == np.uint16:
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / _white(pixels, white_level, path))
    shape = working_shape(pixels.shape, size)
    if min(shape) < MIN_SIDE:
        raise DefectsmithError(f"{path}: under {MIN_SIDE} px across at size {size}; raise `size`")
    return _from_stored(resize(pixels, shape))


def _white(pixels: NDArray, recorded: int | None, path: Path) -> int:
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
    pixels = decode(path)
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
    """BGR to RGB, or to one channel when a grey photo was saved with three."""
    if pixels.ndim == 2:
        return pixels
    blue, green, red = cv2.split(pixels)
    if np.array_equal(blue, green) and np.array_equal(green, red):
        return green
    return cv2.merge([red, green, blue])
