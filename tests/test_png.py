import io
import zlib

import cv2
import numpy as np
import PIL.Image
from hypothesis import given
from hypothesis import strategies as st

from synth.generation.png import VariantEncoder
from synth.plumbing.images import encode_png

from .helpers import photo

sides = st.integers(1, 70)
edits = st.lists(st.lists(st.integers(0, 69), max_size=4), min_size=1, max_size=4)


@given(sides, sides, st.booleans(), st.sampled_from([1, 4, 256]), edits)
def test_any_reader_gets_the_pixels_whatever_was_encoded_before(height, width, grey, levels, edits):
    rng = np.random.default_rng(0)
    base = 255 - rng.integers(levels, size=(height, width, 3)[: 3 - grey], dtype=np.uint8)
    encoder = VariantEncoder(base)
    for rows in edits:
        image = base.copy()
        image[[row % height for row in rows], rng.integers(width)] += 100
        content = encoder.encode(image)
        assert content == VariantEncoder(base).encode(image)
        PIL.Image.open(io.BytesIO(content)).verify()  # each chunk's CRC
        zlib.decompress(content[41:-16])  # the stream's Adler-32, which readers may skip
        assert np.array_equal(PIL.Image.open(io.BytesIO(content)), image)
        assert np.array_equal(cv2.imdecode(np.frombuffer(content, np.uint8), -1).sum(), image.sum())


def test_files_are_about_as_small_as_opencvs():
    image = photo(size=256)
    assert len(VariantEncoder(image).encode(image)) < 1.03 * len(encode_png(image))
