"""TIFF pixels. tifffile gives the stored numbers, and the tags say what they mean."""

import logging
import math
from itertools import chain, islice
from pathlib import Path

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TiffFile, TiffPage

from .errors import DefectsmithError
from .formats import MAX_PIXELS, check_size, several_images, unsupported

MAX_BYTES = 8 * MAX_PIXELS  # as 16-bit RGB with alpha takes

_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE)
_CONVERTED_BANDS = {PHOTOMETRIC.SEPARATED: 4, PHOTOMETRIC.YCBCR: 3, PHOTOMETRIC.CIELAB: 3}

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # it reports every odd tag


def read_tiff(path: Path) -> tuple[NDArray, int]:
    """The (H, W, channels) pixels with any alpha last, and their orientation tag."""
    with TiffFile(path) as file:
        page = _only_page(file)
        _check_layout(page, file.filehandle.size)
        orientation = int(page.tags.valueof("Orientation", 1))
        if page.photometric in _GREY or _comes_as_rgb(page):
            return _layers(page), orientation
        return _converted(path, page, orientation), orientation


def _only_page(file: TiffFile) -> TiffPage:
    """Thumbnails and the smaller levels of a pyramid are not pages."""
    first = file.pages.first
    if file.is_dng:
        raise unsupported("the Camera RAW (DNG) format")
    images = (image.aspage() for image in chain(file.pages, first.pages or ()))
    pages = list(islice((image for image in images if not image.is_reduced), 2)) or [first]
    # These may describe only the first page of a stack.
    is_stack = (file.is_imagej or file.is_shaped or file.is_stk) and (
        file.series[0].size > max(first.size, pages[0].size)
    )
    if len(pages) > 1 or pages[0].imagedepth > 1 or is_stack:
        raise several_images("TIFF")
    file.filehandle.seek(file.pages.next_page_offset or 0)
    if any(file.filehandle.read(file.tiff.offsetsize)):
        raise ValueError("its next page is missing")
    return pages[0]


def _check_layout(page: TiffPage, file_size: int) -> None:
    check_size(page.imagewidth, page.imagelength)
    check_size(page.tilewidth, page.tilelength)
    if page.dtype is None or page.dtype.kind not in "buif":
        raise unsupported(f"a TIFF of complex or unusual {page.bitspersample}-bit samples")
    if page.nbytes > MAX_BYTES:
        raise DefectsmithError(f"a TIFF of over {MAX_BYTES // 10**6} MB of samples")
    if isinstance(page.compression, COMPRESSION) and page.is_contiguous:
        return
    # tifffile would fill the missing strips with zeros.
    strips = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    if len(strips) < math.prod(page.chunked) or not all(
        0 < start < start + size <= file_size for start, size in strips
    ):
        raise ValueError("some of its pixels are missing")


def _comes_as_rgb(page: TiffPage) -> bool:
    is_whole_jpeg = (
        page.compression == COMPRESSION.JPEG and page.planarconfig == PLANARCONFIG.CONTIG
    )
    return page.photometric == PHOTOMETRIC.RGB or (
        page.photometric == PHOTOMETRIC.YCBCR and is_whole_jpeg
    )


def _converted(path: Path, page: TiffPage, orientation: int) -> NDArray:
    """libtiff turns other colour spaces to RGB, but cuts depth and gets rotations wrong."""
    bands = _CONVERTED_BANDS.get(PHOTOMETRIC(page.photometric))
    if (page.samplesperpixel, page.bitspersample, orientation, page.index) != (bands, 8, 1, 0):
        space = PHOTOMETRIC(page.photometric).name.replace("SEPARATED", "CMYK")
        raise unsupported(f"this {page.bitspersample}-bit {space} TIFF")
    return imagecodecs.tiff_decode(path.read_bytes(), asrgb=True)[..., :3]


def _layers(page: TiffPage) -> NDArray:
    stored = page.asarray(squeeze=False, buffersize=2**24)[:, 0]  # (planes, H, W, samples)
    bands = np.moveaxis(stored[..., 0], 0, -1) if len(stored) > 1 else stored[0]
    colours = 1 if page.photometric in _GREY else 3
    bands = _without_padding(bands, colours, page.extrasamples)
    if page.photometric == PHOTOMETRIC.PALETTE:
        return _from_palette(bands, page)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        if bands.dtype.kind in "if":
            raise unsupported(f"a min-is-white TIFF of signed or float samples ({bands.dtype})")
        bands[..., 0] ^= bands.dtype.type(2**page.bitspersample - 1)
    return _in_8_or_16_bits(bands, page.bitspersample)


def _without_padding(bands: NDArray, colours: int, extras: tuple[int, ...]) -> NDArray:
    """The colours and any alpha. Dropping another band that holds a picture could hide a defect."""
    has_alpha = extras[0] != EXTRASAMPLE.UNSPECIFIED if extras else colours == 3
    kept, rest = bands[..., : colours + has_alpha], bands[..., colours + has_alpha :]
    if bands.shape[2] < colours or (rest != rest[0, 0]).any():
        raise unsupported(f"a TIFF of {bands.shape[2]} bands (channels)")
    return kept


def _from_palette(bands: NDArray, page: TiffPage) -> NDArray:
    if page.colormap is None:
        raise ValueError("its palette is missing")
    # Some programs write 8-bit colours where 16 belong.
    palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
    indexes = bands[..., 0].view(np.uint8) if bands.dtype == bool else bands[..., 0]
    pixels = palette.astype(np.uint8)[indexes]
    return np.dstack([pixels, bands[..., 1:].astype(np.uint8)]) if bands.shape[2] > 1 else pixels


def _in_8_or_16_bits(bands: NDArray, bits: int) -> NDArray:
    if bands.dtype == bool:
        return bands * np.uint8(255)
    if bands.dtype == np.uint8:
        if isinstance(bits, tuple) or bits == 8:  # tifffile has scaled 5-6-5 samples
            return bands
        return np.linspace(0, 255, 2**bits).round().astype(np.uint8)[bands]
    if bands.dtype == np.uint16:
        return np.left_shift(bands, 16 - bits, out=bands)
    low, high = bands.min().item(), bands.max().item()
    if bands.dtype.kind == "f" and low >= 0 and high <= 1:
        fractions = bands.astype(np.float32, copy=False)
        fractions *= 65535
        return fractions.round(out=fractions).astype(np.uint16)
    if low >= 0 and high <= 65535 and np.array_equal(counts := bands.astype(np.uint16), bands):
        return counts
    kind = {"f": "float", "i": "signed integer", "u": "integer"}[bands.dtype.kind]
    raise unsupported(f"a {bits}-bit {kind} TIFF with values from {low:g} to {high:g}")
