import struct
import warnings
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth import DefectsmithError
from synth.plumbing.decoding import decode
from synth.plumbing.images import as_grey, as_rgb, to_working, working_shape
from synth.plumbing.jobs import threaded
from synth.plumbing.levels import Levels

from .helpers import photo, save

PHOTO = photo(size=96)[:64]


def read(path, white_level=None):
    return to_working(decode(path).pixels, 64, white_level and Levels(0, white_level), path)


@pytest.fixture
def clean(tmp_path):
    return read(save(tmp_path / "clean.png", PHOTO))


@pytest.mark.parametrize("name", ["a.bmp", "a.tiff", "A.PNG", "ネジ 1.png"])
def test_lossless_formats_and_names_agree(name, clean, tmp_path):
    assert np.array_equal(read(save(tmp_path / name, PHOTO)), clean)


def test_alpha_is_dropped(clean, tmp_path):
    rgba = np.dstack([PHOTO, np.full(PHOTO.shape[:2], 255, np.uint8)])
    assert np.array_equal(read(save(tmp_path / "a.png", rgba)), clean)


def test_grey_is_grey_however_it_was_saved(tmp_path):
    one, three = (
        save(tmp_path / "1.png", as_grey(PHOTO)),
        save(tmp_path / "3.png", as_rgb(as_grey(PHOTO))),
    )
    assert read(one).ndim == 2
    assert np.array_equal(read(one), read(three))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_applied(suffix, orientation, turns, clean, tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    path = save(tmp_path / f"a.{suffix}", np.rot90(PHOTO, turns), exif=exif)
    assert np.abs(read(path).astype(int) - clean).mean() < (4 if suffix == "jpg" else 1e-9)


@pytest.mark.parametrize("white", [1023, 4095, 65535])
def test_deep_images_match_their_8_bit_twin(white, clean, tmp_path):
    cv2.imwrite(tmp_path / "a.png", (PHOTO[..., ::-1] * (white / 255)).round().astype(np.uint16))
    assert np.array_equal(read(tmp_path / "a.png", white), clean)


@pytest.mark.parametrize(("white", "recorded"), [(4095, None), (65535, 4095)])
def test_an_unexpected_range_is_refused(white, recorded, tmp_path):
    cv2.imwrite(tmp_path / "a.png", (PHOTO * (white / 255)).astype(np.uint16))
    with pytest.raises(DefectsmithError, match="range differs"):
        read(tmp_path / "a.png", recorded)


@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp", "tif", "webp"])
@pytest.mark.parametrize("kept", [0, 0.1, 0.6, 0.9])
def test_truncated_files_are_refused(suffix, kept, tmp_path):
    path = save(tmp_path / f"a.{suffix}", PHOTO)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(DefectsmithError, match=f"a.{suffix}: (truncated|the file is empty)"):
        decode(path)


@pytest.mark.parametrize("side", [13_100, 60_000])
def test_a_huge_image_is_refused_from_its_header(side, tmp_path):
    content = bytearray(save(tmp_path / "a.png", PHOTO).read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(DefectsmithError, match="megapixels"):
        decode(tmp_path / "a.png")


def test_a_25_megapixel_frame_is_read(tmp_path):
    small = read(save(tmp_path / "a.jpg", cv2.resize(PHOTO, (6144, 4096))))
    assert small.shape == (52, 78, 3)


@given(st.integers(100, 6000), st.integers(100, 6000))
def test_the_working_size_keeps_proportions(height, width):
    rows, columns = working_shape((height, width), 256)
    assert rows / columns == pytest.approx(height / width, rel=0.02)
    assert rows * columns == pytest.approx(256**2, rel=0.02)


def test_decoding_on_threads_leaves_the_callers_warnings_alone(tmp_path):
    path, before = save(tmp_path / "a.jpg", photo()), list(warnings.filters)
    list(threaded(decode, [path] * 2000))
    assert warnings.filters == before
