import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from synth import DefectsmithError
from synth.plumbing.decoding import decode

from .helpers import photo

RGB = photo(size=96)[:50]
GREY = RGB[..., 0]
DEEP = RGB * np.uint16(257)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def written(path, samples, **tags):
    tifffile.imwrite(path, samples, **tags)
    return decode(path)


@given(
    pixels=st.sampled_from([RGB, DEEP, GREY, DEEP[..., 0]]),
    planar=st.booleans(),
    tags=st.fixed_dictionaries(
        {
            "compression": st.sampled_from([None, "lzw", "zlib", "lzma", "zstd", "packbits"]),
            "tile": st.sampled_from([None, (32, 32)]),
            "bigtiff": st.booleans(),
            "byteorder": st.sampled_from("<>"),
        }
    ),
)
def test_every_layout_is_read_exactly(tmp_path_factory, pixels, planar, tags):
    samples = pixels
    if pixels.ndim == 3:
        samples = pixels.transpose(2, 0, 1) if planar else pixels
        tags |= {"photometric": "rgb", "planarconfig": "separate" if planar else "contig"}
    path = tmp_path_factory.mktemp("tiff") / "a.tif"
    assert np.array_equal(written(path, samples, **tags).pixels, pixels)


@pytest.mark.parametrize("bits", [1, 2, 4, 8, 10, 12, 14, 16])
@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite"])
def test_packed_samples_fill_the_scale(bits, photometric, path):
    top = 2**bits - 1
    counts = np.linspace(0, top, 32 * 32).round().reshape(32, 32)
    stored = (counts if photometric == "minisblack" else top - counts).astype(
        bool if bits == 1 else np.min_scalar_type(top)
    )
    pixels = written(path, stored, bitspersample=bits, photometric=photometric).pixels
    assert np.array_equal(pixels, counts * (255 // top if bits <= 8 else 2 ** (16 - bits)))


@pytest.mark.parametrize("kind", ["i2", "i4", "u4", "f4", "f8"])
def test_wide_samples_are_read_when_16_bits_hold_them(kind, path):
    assert np.array_equal(written(path, GREY.astype(kind) * 16).pixels, GREY * np.uint16(16))


def test_floats_from_0_to_1_fill_the_scale(path):
    assert np.array_equal(written(path, RGB / np.float32(255), photometric="rgb").pixels, DEEP)


@pytest.mark.parametrize(
    ("samples", "tags", "name"),
    [
        (GREY * np.float32(0.3), {}, "32-bit float"),
        (GREY * np.float32("nan"), {}, "32-bit float"),
        (GREY - np.int16(300), {}, "16-bit signed"),
        (GREY * np.uint32(2**24), {}, "32-bit integer"),
        (GREY * 1j, {}, "complex"),
        (np.dstack([GREY] * 5), {"photometric": "minisblack", "planarconfig": "contig"}, "5 bands"),
        (np.dstack([RGB, GREY]), {"photometric": "rgb", "extrasamples": [0]}, "4 bands"),
        (np.dstack([DEEP, GREY]), {"photometric": "separated"}, "16-bit CMYK"),
        (np.stack([GREY] * 2), {}, "several pages"),
        (np.stack([GREY] * 2), {"imagej": True, "truncate": True}, "several pages"),
        (np.stack([GREY] * 2), {"volumetric": True}, "several pages"),
    ],
)
def test_the_rest_is_refused_by_name(samples, tags, name, path):
    with pytest.raises(DefectsmithError, match=f"a.tif: .*{name}"):
        written(path, samples, **tags)


@pytest.mark.parametrize("mode", ["1", "P", "LA", "RGB", "RGBX", "CMYK", "YCbCr"])
@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_colour_spaces_become_rgb(mode, compression, path):
    picture = PIL.Image.fromarray(RGB).convert(mode)
    picture.save(path, compression=compression)
    difference = np.atleast_3d(decode(path).pixels).astype(int) - picture.convert("RGB")
    assert np.abs(difference).max() <= (2 if mode == "YCbCr" else 0)


def test_jpeg_compression_is_read(path):
    pixels = written(path, RGB, compression="jpeg", tile=(32, 32)).pixels
    assert np.abs(pixels.astype(int) - RGB).mean() < 4


@pytest.mark.parametrize("thumbnail_first", [False, True])
@pytest.mark.parametrize("nested", [0, 1])
def test_a_thumbnail_is_not_a_page(thumbnail_first, nested, path):
    first, second = [(RGB, 0), (RGB[::2, ::2], 1)][:: -1 if thumbnail_first else 1]
    with tifffile.TiffWriter(path) as file:
        file.write(first[0], subfiletype=first[1], subifds=nested)
        file.write(second[0], subfiletype=second[1])
    assert np.array_equal(decode(path).pixels, RGB)


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("pages", [1, 2])
def test_a_truncated_file_is_refused_even_if_a_page_is_whole(compression, pages, path):
    tifffile.imwrite(path, np.stack([GREY] * pages), compression=compression, metadata=None)
    with tifffile.TiffFile(path) as file:
        end = file.pages[1].offset if pages == 2 else path.stat().st_size - 99
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(DefectsmithError, match="truncated"):
        decode(path)
