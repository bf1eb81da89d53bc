"""JPEG pixels. Most decoders paint over damage, which would then be learnt or scored as real."""

import re

import simplejpeg
from numpy.typing import NDArray

MOST_SPARE_BYTES = 4  # that webcams leave after their pixel data

# Oddities of some cameras' headers, after which the pixels are whole.
_HARMLESS = re.compile(r"JFIF revision|SOS parameters|Adobe color|subsampling|marker 0x(?!d[0-79])")
_SPARE_BYTES = re.compile(r"(\d+) extraneous bytes before marker")
# How many codes of each length the standard's example table for luminance has (ITU T.81, K.3).
_STANDARD_CODES = bytes([0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125])
_END = b"\xff\xd9"


def read_jpeg(content: bytes, header_size: int, is_grey: bool) -> NDArray | None:
    """None for a whole file that is too odd for the strict decoder. Damage raises ValueError."""
    if _has_zeroed_stretch(content, header_size):
        raise ValueError("a stretch of it is zeroed")
    try:
        return simplejpeg.decode_jpeg(content, "GRAY" if is_grey else "RGB", strict=True)
    except ValueError as complaint:
        if _is_harmless(str(complaint), content):
            return None
        raise


def _is_harmless(complaint: str, content: bytes) -> bool:
    if "Unsupported" in complaint:
        return False
    if spare := _SPARE_BYTES.search(complaint):
        count = int(spare[1])
        if count <= MOST_SPARE_BYTES or bytes(count) + _END in content:
            return True
    return bool(_HARMLESS.search(complaint))


def _has_zeroed_stretch(content: bytes, header_size: int) -> bool:
    """Zeros may decode without complaint, but the standard codes never give a long run of them."""
    tables = content[:header_size].rpartition(_END)[2]  # past the thumbnail's
    if _STANDARD_CODES not in tables:
        return False
    zeros = content.find(bytes(32), header_size)
    if zeros < 0:
        return False
    return any(content[zeros : max(content.find(_END, header_size), zeros)])
