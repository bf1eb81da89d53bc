import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth import DefectsmithError
from synth.plumbing.images import to_working
from synth.plumbing.levels import Levels, levels_for, measure

from .helpers import photo, quick_generate, save

GREYS = [cv2.normalize(photo(seed)[..., 0], None, 30, 220, cv2.NORM_MINMAX) for seed in range(5)]
GREY = GREYS[0]
THERMAL = Levels(29_400, 30_600)


def deep(grey, gain, offset=0):
    return (grey * float(gain) + offset).round().astype(np.uint16)


def generated(photos, folder):
    """The category's record, and its good images."""
    for number, pixels in enumerate(photos):
        save(folder / f"nut/{number}.png", pixels)
    dataset = quick_generate(folder / "nut", folder)
    images = [dataset.image(row.file_name) for row in dataset.select("nut", "train")]
    return dataset.manifest.categories["nut"], images


@pytest.mark.parametrize("white", [255, 1023, 4095, 16383, 65535])
def test_deep_photos_match_their_8_bit_twins(white):
    pixels = deep(photo(), white / 255)
    assert levels_for([measure(deep(GREY, white / 255))]) == (0, white)
    assert np.array_equal(to_working(pixels, (64, 64), Levels(0, white), "a"), photo())


@given(st.integers(1, 20), st.integers(20_000, 60_000))
def test_a_narrow_range_is_stretched_with_room_at_both_ends(gain, offset):
    pixels = deep(GREY, gain, offset)
    image = to_working(pixels, (64, 64), levels_for([measure(pixels)]), "a")
    assert np.ptp(image) > 150
    assert image.min() > 10
    assert np.corrcoef(image.ravel(), GREY.ravel())[0, 1] > 0.999


def test_a_dataset_records_a_narrow_range(tmp_path):
    photos = [deep(grey, 4, 29_500) for grey in GREYS]
    info, images = generated(photos, tmp_path)
    assert np.ptp(images[0]) > 150
    levels = Levels(info.black_level, info.white_level)
    assert np.array_equal(images[0], to_working(photos[0], (64, 64), levels, "a"))


@pytest.mark.parametrize("stuck", [np.s_[0, 0], np.s_[9:11, 9:11], np.s_[:, 0], np.s_[20]])
@pytest.mark.parametrize("offset", [0, 29_500])
@pytest.mark.parametrize("value", [1, 65535])
def test_stuck_pixels_do_not_set_the_range(stuck, offset, value):
    clean = deep(GREY, 16, offset)
    flawed = clean.copy()
    flawed[stuck] = value
    assert levels_for([measure(flawed)]) == pytest.approx(levels_for([measure(clean)]), abs=100)


@pytest.mark.parametrize(
    ("usual", "odd"), [(16, 256), (256, 16), (64, 256), (16.06, 257), (257, 1)]
)
def test_a_photo_of_another_alignment_is_named(usual, odd, tmp_path):
    photos = [deep(grey, usual) for grey in GREYS[:4]] + [deep(GREYS[4], odd)]
    with pytest.raises(DefectsmithError, match=r"4\.png.* differs") as refusal:
        generated(photos, tmp_path)
    assert "3.png" not in str(refusal.value)


@pytest.mark.parametrize(("darker", "gain"), [(1, 257), (1, 4095 / 255), (5, 257)])
def test_8_and_16_bit_photos_share_a_scale(darker, gain, tmp_path):
    greys = [grey // darker for grey in GREYS]
    _, images = generated(greys[:2] + [deep(grey, gain) for grey in greys[2:]], tmp_path)
    assert np.array_equal(images, greys)


def test_8_bit_photos_beside_a_narrow_range_are_refused(tmp_path):
    with pytest.raises(DefectsmithError, match="same bit depth"):
        generated(GREYS[:2] + [deep(grey, 4, 29_500) for grey in GREYS[2:]], tmp_path)


@pytest.mark.parametrize(
    ("pixels", "levels"),
    [
        (deep(GREY, 16), None),
        (deep(GREY, 16), Levels(0, 65535)),
        (deep(GREY, 1), Levels(0, 65535)),
        (deep(GREY, 256), Levels(0, 4095)),
        (deep(GREY, 256), Levels(0, 16383)),
        (deep(GREY, 256), THERMAL),
        (deep(GREY, 0.4, 2950), THERMAL),
        (GREY, THERMAL),
    ],
)
def test_a_photo_of_another_range_is_refused(pixels, levels):
    with pytest.raises(DefectsmithError, match="range differs"):
        to_working(pixels, (64, 64), levels, "a")


@pytest.mark.parametrize(
    ("pixels", "levels", "middle"),
    [
        (deep(GREY, 32), Levels(0, 65535), np.median(GREY) / 8),
        (deep(GREY, 0), Levels(0, 65535), 0),
        (deep(GREY, 0.1, 200), Levels(0, 65535), 1),
        (deep(GREY, 1, 4500), Levels(0, 4095), 255),
        (deep(GREY, 4, 35_000), THERMAL, 255),
        (deep(GREY, 4, 25_000), THERMAL, 0),
    ],
)
def test_a_really_dark_or_hot_frame_is_read(pixels, levels, middle):
    assert np.median(to_working(pixels, (64, 64), levels, "a")) == pytest.approx(middle, abs=1)


@pytest.mark.parametrize(("value", "grey"), [(65_000, 255), (500, 0)])
def test_a_part_far_outside_a_narrow_range_is_clipped(value, grey):
    pixels = deep(GREY, 4, 29_500)
    pixels[10:50, 10:50] = value
    assert (to_working(pixels, (64, 64), THERMAL, "a")[10:50, 10:50] == grey).all()
