"""From an image file to its pixels."""

import io
import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from .errors import DefectsmithError
from .shared_state import warnings_ignored

MAX_PIXELS = 170_000_000

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


class Decoded(NamedTuple):
    pixels: NDArray  # (H, W) grey or (H, W, 3) RGB; uint8 or uint16
    alpha: NDArray | None = None  # (H, W)


def read_photo(path: Path) -> Decoded:
    """As `decode`, but black where it is transparent. Datasets and predictions both use this."""
    photo = decode(path)
    if photo.alpha is not None:
        photo.pixels[photo.alpha == 0] = 0
    return photo


def decode(path: Path) -> Decoded:
    """Pixels at the file's own depth, turned upright by their EXIF tag."""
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
        pixels = cv2.imdecode(
            np.frombuffer(content, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
        )
    except PIL.Image.DecompressionBombError as error:
        raise DefectsmithError(f"{path}: over {MAX_PIXELS // 10**6} megapixels") from error
    except (OSError, ValueError, cv2.error):
        pixels = None
    if pixels is None:
        raise DefectsmithError(f"{path}: truncated, or not an image")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise DefectsmithError(f"{path}: {pixels.dtype} pixels; save it with 8 or 16 bits")
    if pixels.ndim == 2:
        return Decoded(pixels)
    alpha = None
    if content.startswith((b"\x89PNG", b"II", b"MM", b"RIFF")):
        layers = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
        alpha = layers[..., 3] if layers.shape[2:] == (4,) else None
    return Decoded(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels), alpha)
