"""PNGs of samples. Most of a sample's rows are its source's, so those are compressed only once.

A deflate stream may be joined from pieces that were compressed apart. The files are ordinary PNGs.
"""

import struct
import zlib
from itertools import groupby

import numpy as np
from imagecodecs import deflate_adler32, deflate_crc32  # ten times as fast as zlib's

from ..plumbing.images import Image

BAND = 8  # rows

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _RGB = 0, 2
_SUB_FILTER = 1  # unlike the others, it never looks at the row above
_ZLIB_HEADER = b"\x78\x01"
_LAST_BLOCK = b"\x03\x00"
_ADLER_MODULUS = 65521

_Piece = tuple[bytes, int, int]  # deflated rows, and their Adler-32 and length before that


class VariantEncoder:
    """Encodes any image of the base's shape, and is quicker the fewer rows differ."""

    def __init__(self, base: Image) -> None:
        self._base = base
        self._bands: dict[int, _Piece] = {}

    def encode(self, image: Image) -> bytes:
        height, width = image.shape[:2]
        tops = range(0, height, BAND)
        differs = (image != self._base).reshape(height, -1).any(axis=1)
        changed = np.logical_or.reduceat(differs, tops).tolist()
        pieces = []
        for is_changed, group in groupby(tops, lambda top: changed[top // BAND]):
            run = list(group)
            if is_changed:
                pieces.append(_deflate(image[run[0] : run[-1] + BAND]))
            else:
                pieces += map(self._base_band, run)
        colour = _GREY if image.ndim == 2 else _RGB
        header = struct.pack(">IIBBBBB", width, height, 8, colour, 0, 0, 0)
        chunks = _chunk(b"IHDR", header), _chunk(b"IDAT", _zlib_stream(pieces)), _chunk(b"IEND")
        return b"".join([_SIGNATURE, *chunks])

    def _base_band(self, top: int) -> _Piece:
        if top not in self._bands:
            self._bands[top] = _deflate(self._base[top : top + BAND])
        return self._bands[top]


def _deflate(rows: Image) -> _Piece:
    values, step = rows.reshape(len(rows), -1), 1 if rows.ndim == 2 else 3
    lines = np.empty((len(rows), 1 + values.shape[1]), np.uint8)
    lines[:, 0], lines[:, 1:] = _SUB_FILTER, values
    lines[:, 1 + step :] -= values[:, :-step]
    packer = zlib.compressobj(1, wbits=-15, strategy=zlib.Z_RLE)
    deflated = packer.compress(lines.data) + packer.flush(zlib.Z_SYNC_FLUSH)
    return deflated, deflate_adler32(lines.tobytes()), lines.size


def _zlib_stream(pieces: list[_Piece]) -> bytes:
    low, high = 1, 0  # the two sums of the whole stream's Adler-32
    for _, checksum, length in pieces:
        high += (checksum >> 16) + length * (low - 1)
        low += (checksum & 0xFFFF) - 1
    trailer = struct.pack(">HH", high % _ADLER_MODULUS, low % _ADLER_MODULUS)
    return b"".join([_ZLIB_HEADER, *(piece[0] for piece in pieces), _LAST_BLOCK, trailer])


def _chunk(kind: bytes, body: bytes = b"") -> bytes:
    checksum = deflate_crc32(kind + body)
    return b"".join([len(body).to_bytes(4), kind, body, checksum.to_bytes(4)])
