import struct
import warnings
import zlib

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth import DefectsmithError
from synth.plumbing.decoding import decode, read_photo
from synth.plumbing.images import as_grey, as_rgb, to_working, working_shape
from synth.plumbing.jobs import threaded

from .helpers import photo, quick_generate, save

PHOTO = photo(size=96)[:64]


def read(path):
    pixels = read_photo(path).pixels
    return to_working(pixels, working_shape(pixels.shape, 64), None, path)


@pytest.fixture
def clean(tmp_path):
    return read(save(tmp_path / "clean.png", PHOTO))


@pytest.mark.parametrize("name", ["a.bmp", "a.tiff", "A.PNG", "ネジ 1.png"])
def test_lossless_formats_and_names_agree(name, clean, tmp_path):
    assert np.array_equal(read(save(tmp_path / name, PHOTO)), clean)


@pytest.mark.parametrize("level", [0, 200, 255])
def test_an_alpha_that_hides_nothing_is_dropped(level, clean, tmp_path):
    rgba = np.dstack([PHOTO, np.full(PHOTO.shape[:2], level, np.uint8)])
    assert np.array_equal(read(save(tmp_path / "a.png", rgba)), clean)


def test_grey_is_grey_however_it_was_saved(tmp_path):
    one, three = (
        save(tmp_path / "1.png", as_grey(PHOTO)),
        save(tmp_path / "3.png", as_rgb(as_grey(PHOTO))),
    )
    assert read(one).ndim == 2
    assert np.array_equal(read(one), read(three))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_to_pixels_and_alpha(suffix, orientation, tmp_path):
    layers = PHOTO if suffix == "jpg" else np.dstack([PHOTO, as_grey(PHOTO) | 1])
    picture = PIL.Image.fromarray(layers)
    picture.getexif()[0x0112] = orientation
    options = {"jpg": {"quality": 98}, "webp": {"lossless": True}}.get(suffix, {})
    path = save(tmp_path / f"a.{suffix}", layers, exif=picture.getexif(), **options)
    upright, (pixels, alpha) = np.array(PIL.ImageOps.exif_transpose(picture)), decode(path)
    if suffix == "jpg":
        assert np.abs(pixels.astype(int) - upright).mean() < 4
    else:
        assert np.array_equal(np.dstack([pixels, alpha]), upright)


@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp", "tif", "webp", "gif", "ppm"])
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


@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp", "webp", "gif", "pnm"])
@pytest.mark.parametrize("mode", ["1", "L", "RGB"])
def test_ordinary_files_give_the_pixels_that_other_programs_see(suffix, mode, tmp_path):
    PIL.Image.fromarray(PHOTO).convert(mode).save(path := tmp_path / f"a.{suffix}")
    assert np.array_equal(as_rgb(decode(path).pixels), PIL.Image.open(path).convert("RGB"))


@pytest.mark.parametrize("suffix", ["png", "ppm"])
def test_16_bit_colour_keeps_every_bit(suffix, tmp_path):
    pixels = PHOTO * np.uint16(251)
    cv2.imwrite(path := tmp_path / f"a.{suffix}", pixels[..., ::-1])
    assert np.array_equal(decode(path).pixels, pixels)


@pytest.mark.parametrize("suffix", ["tif", "png", "webp", "gif"])
def test_several_frames_are_refused(suffix, tmp_path):
    more = {"save_all": True, "append_images": [PIL.Image.fromarray(255 - PHOTO)]}
    with pytest.raises(DefectsmithError, match="several pages or frames"):
        decode(save(tmp_path / f"a.{suffix}", PHOTO, **more))


def test_a_phones_jpeg_with_a_second_picture_is_one_photo(tmp_path):
    more = {"save_all": True, "append_images": [PIL.Image.fromarray(PHOTO[:20])]}
    path = save(tmp_path / "a.jpg", PHOTO, format="MPO", **more)
    assert np.array_equal(decode(path).pixels, decode(save(tmp_path / "b.jpg", PHOTO)).pixels)


@given(st.floats(0.3, 0.8), st.integers(32, 200))
def test_a_jpeg_with_a_zeroed_stretch_is_refused(tmp_path_factory, place, length):
    path = save(tmp_path_factory.mktemp("zeroed") / "a.jpg", photo(size=128), quality=95)
    content = bytearray(path.read_bytes())
    start = int(place * len(content))
    content[start : start + length] = bytes(length)
    path.write_bytes(content)
    with pytest.raises(DefectsmithError, match=r"damaged.*JPEG"):
        decode(path)


@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"progressive": True}])
def test_a_jpeg_with_a_stretch_missing_is_refused(options, tmp_path):
    content = save(tmp_path / "a.jpg", photo(size=128), quality=95, **options).read_bytes()
    (tmp_path / "a.jpg").write_bytes(content[:-1500] + content[-1000:])
    with pytest.raises(DefectsmithError, match=r"damaged.*JPEG"):
        decode(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    "oddity",
    [
        lambda content: content + b"a trailer",
        lambda content: content[:-2] + bytes(100) + content[-2:],
        lambda content: content[:20] + bytes(9) + content[20:],
        lambda content: content.replace(b"JFIF\0\1", b"JFIF\0\2"),
        lambda content: content.replace(b"\3\x11\0\x3f\0", b"\3\x11\0\0\0"),
    ],
)
def test_a_cameras_harmless_oddities_are_not_damage(oddity, tmp_path):
    plain = save(tmp_path / "a.jpg", PHOTO)
    (odd := tmp_path / "b.jpg").write_bytes(oddity(plain.read_bytes()))
    assert odd.read_bytes() != plain.read_bytes()
    assert np.array_equal(decode(odd).pixels, decode(plain).pixels)


@pytest.mark.parametrize(
    ("name", "start", "format"),
    [
        ("b.HEIC", b"\0\0\0\x18ftypheic", "HEIC"),
        ("b.jpg", b"\0\0\0\x18ftypheic", "HEIC"),
        ("b.avif", b"\0\0\0\x18ftypavif", "AVIF"),
        ("b.NEF", b"MM\0*", "RAW"),
        ("b.jp2", b"\0\0\0\x0cjP  ", "JPEG 2000"),
    ],
)
def test_other_formats_among_the_photos_are_refused_by_name(name, start, format, tmp_path):
    save(tmp_path / "nut/a.png", PHOTO).with_name(name).write_bytes(start + bytes(99))
    with pytest.raises(DefectsmithError, match=f"{name}: .*{format}"):
        quick_generate(tmp_path / "nut", tmp_path)


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_a_cut_outs_transparency_is_its_mask_and_hides_what_is_under_it(suffix, tmp_path):
    alpha = np.zeros((64, 64), np.uint8)
    alpha[5:40, 30:60] = 255
    for seed in range(3):
        layers = np.dstack([photo(seed), alpha])
        path = save(tmp_path / f"nut/{seed}.{suffix}", layers, lossless=True, exact=True)
    dataset = quick_generate(tmp_path / "nut", tmp_path, "mask: {method: auto}\ncrop: false")
    row = dataset.select("nut", "train")[-1]
    assert np.array_equal(dataset.mask(row.object_mask), alpha > 0)
    assert np.array_equal(dataset.image(row.file_name), photo(2) * (alpha > 0)[..., None])
    assert np.array_equal(dataset.image(row.file_name), read(path))
    assert not dataset.manifest.categories["nut"].whole_frame


def test_a_transparent_corner_does_not_make_the_backdrop_part(tmp_path):
    alpha = np.full((64, 64), 255, np.uint8)
    alpha[:2, :2] = 0
    for seed in range(6):
        save(tmp_path / f"nut/{seed}.png", np.dstack([photo(seed), alpha]))
    dataset = quick_generate(tmp_path / "nut", tmp_path, "mask: {method: auto}")
    assert dataset.mask(dataset.rows[0].object_mask).mean() < 0.6
