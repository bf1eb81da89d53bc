"""From an image file to its pixels: exactly, or not at all."""

import io
import logging
import struct
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL.ImageFile import ImageFile

from .errors import DefectsmithError
from .formats import check_size, readable_format, several_images
from .jpeg import read_jpeg
from .shared_state import warnings_ignored

_ORIENTATION_TAG = 0x0112
# Pillow's plugins, called directly: `Image.open` hides why a header is refused.
_PLUGINS = {"PNG": "Png", "JPEG": "Jpeg", "BMP": "Bmp", "WebP": "WebP", "GIF": "Gif", "PNM": "Ppm"}

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
logging.getLogger("imagecodecs").setLevel(logging.ERROR)  # it reports every odd colour profile


class Decoded(NamedTuple):
    """The arrays may be views, so that turning or splitting a large photo copies nothing."""

    pixels: NDArray  # (H, W) grey or (H, W, 3) RGB; uint8 or uint16
    alpha: NDArray | None = None  # (H, W)

    def opaque(self) -> NDArray[np.bool_] | None:
        """What a cut-out keeps, or None. Some cameras fill an unused alpha with zeros."""
        if self.alpha is None:
            return None
        opaque = self.alpha > self.alpha.max() // 2
        return opaque if opaque.any() and not opaque.all() else None


def read_photo(path: Path) -> Decoded:
    """As `decode`, but black where it is transparent. Datasets and predictions both use this."""
    photo = decode(path)
    if (opaque := photo.opaque()) is not None:
        for channel in np.atleast_3d(photo.pixels).transpose(2, 0, 1):
            channel *= opaque
    return photo


def decode(path: Path) -> Decoded:
    """Pixels at the file's own depth, turned upright by their EXIF tag."""
    try:
        layers, orientation = _read(path, readable_format(path))
    except OSError as error:
        raise DefectsmithError(f"{path}: {error.strerror}") from error
    except DefectsmithError as error:
        raise DefectsmithError(f"{path}: {error}") from error
    layers = _upright(np.atleast_3d(layers), orientation)
    channels = layers.shape[2]
    pixels = layers[..., 0] if channels < 3 else layers[..., :3]
    return Decoded(pixels, layers[..., -1] if channels in (2, 4) else None)


def _read(path: Path, format: str) -> tuple[NDArray, int]:
    try:
        if format == "TIFF":
            from .tiff import read_tiff

            return read_tiff(path)
        return _read_with_header(path.read_bytes(), format)
    except (DefectsmithError, MemoryError):
        raise
    except Exception as error:  # the decoders' errors share no base class
        reason = " ".join(str(error).split())[:100]
        raise DefectsmithError(
            f"truncated or damaged, or a kind of {format} that is not read ({reason}); "
            "copy it again, or save it as PNG"
        ) from error


def _read_with_header(content: bytes, format: str) -> tuple[NDArray, int]:
    plugin, stream = _PLUGINS[format], io.BytesIO(content)
    open_header = getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
    with warnings_ignored():
        header = open_header(stream)
        header_size = stream.tell()
        check_size(*header.size)
        # A JPEG never counts as animated: a phone appends previews and depth maps to one photo.
        if getattr(header, "is_animated", False):
            raise several_images(format)
        orientation = _orientation(header, content)
    is_grey, has_alpha = header.mode == "L", header.has_transparency_data
    header.close()
    if format == "JPEG" and (pixels := read_jpeg(content, header_size, is_grey)) is not None:
        return pixels, orientation
    if format == "PNG":
        from imagecodecs import png_decode

        return png_decode(content), orientation
    return _read_with_opencv(content, has_alpha), orientation


def _read_with_opencv(content: bytes, has_alpha: bool) -> NDArray:
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
    flags = cv2.IMREAD_UNCHANGED if has_alpha else flags
    layers = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if layers is None:
        raise ValueError("its pixels cannot be decoded")
    if layers.ndim == 3:
        swap = cv2.COLOR_BGR2RGB if layers.shape[2] == 3 else cv2.COLOR_BGRA2RGBA
        for row in layers[:, None]:  # all at once, OpenCV would copy the whole photo first
            cv2.cvtColor(row, swap, dst=row)
    return layers


def _orientation(header: ImageFile, content: bytes) -> int:
    if header.format == "PNG" and "exif" not in header.info and b"eXIf" in content:
        header.load()  # the tag may follow the pixels
    exif = PIL.Image.Exif()
    with suppress(SyntaxError, ValueError, struct.error):  # viewers ignore a broken tag too
        exif.load(header.info.get("exif", b""))
        return exif.get(_ORIENTATION_TAG, 1)
    return 1


def _upright(layers: NDArray, orientation: int) -> NDArray:
    if orientation in (5, 6, 7, 8):
        layers = layers.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        layers = layers[:, ::-1]
    return layers[::-1] if orientation in (3, 4, 7, 8) else layers
