"""Telling image formats apart, including those that are only named in a refusal."""

import re
from pathlib import Path

from .errors import DefectsmithError

MAX_PIXELS = 170_000_000

READ_SUFFIXES = {
    "PNG": ".png .apng",
    "JPEG": ".jpg .jpeg .jpe .jfif .mpo",
    "TIFF": ".tif .tiff .btf .tf8",
    "BMP": ".bmp .dib",
    "WebP": ".webp",
    "GIF": ".gif",
    "PNM": ".pbm .pgm .ppm .pnm",
}
REFUSED_SUFFIXES = {
    "HEIC": ".heic .heif .hif",
    "AVIF": ".avif",
    "JPEG 2000": ".jp2 .j2k .j2c .jpc .jpf .jpx",
    "JPEG XL": ".jxl",
    "JPEG XR": ".jxr .wdp",
    "JPEG-LS": ".jls",
    "Camera RAW": ".raw .dng .cr2 .cr3 .crw .nef .nrw .arw .sr2 .srf .raf .orf .rw2 .rwl .pef .srw "
    ".x3f .3fr .iiq .erf .kdc .mrw",
    "OpenEXR": ".exr",
    "Radiance HDR": ".hdr",
    "DICOM": ".dcm .dicom",
    "FITS": ".fits .fts",
    "Photoshop": ".psd",
    "Targa": ".tga",
    "Sun raster": ".ras",
    "SGI": ".sgi",
    "PAM": ".pam",
    "PFM": ".pfm",
    "PCX": ".pcx",
    "QOI": ".qoi",
}
FORMAT_OF_SUFFIX = {
    suffix: name
    for name, suffixes in (READ_SUFFIXES | REFUSED_SUFFIXES).items()
    for suffix in suffixes.split()
}

_SIGNATURES = {
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "Camera RAW": rb"II\*\0....CR|....ftypcrx",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM",
    "WebP": rb"RIFF....WEBP",
    "GIF": rb"GIF8",
    "PNM": rb"P[1-6]\s",
    "AVIF": rb"....ftypavi",
    "HEIC": rb"....ftyp(hei|hev|mif|msf)",
    "JPEG 2000": rb"....jP  |\xff\x4f\xff\x51",
    "JPEG XL": rb"....JXL |\xff\x0a",
}


def readable_format(path: Path) -> str:
    """A file's format, by its first bytes, since cameras and browsers misname files."""
    with path.open("rb") as file:
        start = file.read(16)
    if not start:
        raise DefectsmithError("the file is empty")
    found = next((n for n, sign in _SIGNATURES.items() if re.match(sign, start, re.DOTALL)), None)
    named = FORMAT_OF_SUFFIX.get(path.suffix.lower())
    # Most RAW files are TIFFs whose first image is only a preview.
    if named in REFUSED_SUFFIXES and found in (None, "TIFF"):
        found = named
    if found is None:
        raise DefectsmithError("truncated, or not an image")
    if found in REFUSED_SUFFIXES:
        raise unsupported(f"the {found} format")
    return found


def check_size(width: int, height: int) -> None:
    """Called with a header's figures, so that a huge image is refused before it is unpacked."""
    if width * height > MAX_PIXELS:
        raise DefectsmithError(f"over {MAX_PIXELS // 10**6} megapixels")


def unsupported(what: str) -> DefectsmithError:
    return DefectsmithError(f"{what} is not read; save it as an 8- or 16-bit grey or RGB PNG")


def several_images(name: str) -> DefectsmithError:
    return DefectsmithError(f"a {name} of several pages or frames; save each as a file of its own")
