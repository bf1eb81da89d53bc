"""Which values of a 16-bit photo become black and white.

A file does not say how much of its 16 bits the camera uses, so a category's good photos decide.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .errors import DefectsmithError, some

SAMPLED_PIXELS = 1_000_000
NARROW = 1 / 4  # of the sensor's scale: a range under this is stretched
HEADROOM = 1 / 4  # of a stretched range, left at each end for hot and cold defects
FEWEST_GREYS = 16  # that the usual photo may be squeezed to by the others


class Levels(NamedTuple):
    """The stored values that map to 0 and to 255."""

    black: int
    white: int


class ValueRange(NamedTuple):
    """The values that one photo uses, stuck pixels aside."""

    low: int
    high: int
    step: int  # 16 when the four lowest bits are always zero

    @property
    def width(self) -> int:
        return self.high - self.low


def measure(pixels: NDArray) -> ValueRange:
    values = _sample(pixels)
    values = values[values > 0]  # zero stands for transparent, or for no reading
    if not values.size:
        return ValueRange(0, 0, 1)
    bits = int(np.bitwise_or.reduce(values))
    return ValueRange(int(values.min()), int(values.max()), bits & -bits)


def levels_for(ranges: Sequence[ValueRange]) -> Levels:
    """The sensor's whole scale, or the part in use when that is narrow, as in a thermal image."""
    high = max(own.high for own in ranges)
    low = min((own.low for own in ranges if own.high), default=0)
    white = _full_scale(high)
    if white == 255 or high - low >= NARROW * white or high == low:
        return Levels(0, white)
    margin = math.ceil(max(HEADROOM * (high - low), (255 - high + low) / 2))
    return Levels(max(low - margin, 0), min(high + margin, 65535))


def shared_levels(deep: Mapping[str, ValueRange], shallow: Sequence[ValueRange] = ()) -> Levels:
    """One range for a category's 16-bit photos, by name, that agrees with its 8-bit ones."""
    ranges = list(deep.values())
    levels = levels_for(ranges)
    usual = sorted(ranges, key=lambda own: own.high)[len(ranges) // 2]
    odd = [name for name, own in deep.items() if _is_shifted(own, usual)]
    if not odd and 255 * usual.width <= FEWEST_GREYS * (levels.white - levels.black):
        black, white = levels_for([usual])
        if levels.white - levels.black > 4 * (white - black):
            odd = [name for name, own in deep.items() if own.low < black or own.high > white]
    if odd:
        raise DefectsmithError(
            f"The 16-bit range of {some(odd)} differs from that of the other good photos, which "
            f"hold about {usual.low} to {usual.high}. Save all with the same bit depth and "
            "alignment, or remove these."
        )
    if not shallow:
        return levels
    for white in (_full_scale(max(own.high for own in ranges)), 65535):
        if _look_alike(ranges, white, shallow):
            return Levels(0, white)
    raise DefectsmithError(
        f"The 16-bit photos ({some(deep, 3)}) have another range than the 8-bit ones beside them. "
        "Save all with the same bit depth."
    )


def fits(pixels: NDArray, levels: Levels | None) -> bool:
    """Whether a photo is stored as those that set the levels were, however dark or hot its part."""
    if pixels.dtype == np.uint8:
        return levels is None or levels.black == 0
    values = _sample(pixels)
    high = int(values.max())
    if levels is None:
        return _full_scale(high) == 65535
    black, white = levels
    if black:
        readings = values[values > 0]
        has_drifted = ((readings > black // 2) & (readings < 2 * white)).all()
        return bool(has_drifted or ((readings >= black) & (readings <= white)).mean() > 0.05)
    if np.mean(values > 2 * white) > 0.05:
        return False
    # Four bits short is another depth, unless the frame is unlit and so shows nothing.
    return white == 255 or high > white // 16 or (high <= white // 64 and _is_blank(values))


def _sample(pixels: NDArray) -> NDArray:
    """A grid of the photo's values, without stuck pixels or a border that holds metadata."""
    stride = math.ceil(math.sqrt(pixels.shape[0] * pixels.shape[1] / SAMPLED_PIXELS))
    grid = cv2.medianBlur(np.ascontiguousarray(pixels[::stride, ::stride]), 3)
    return grid[1:-1, 1:-1] if min(grid.shape[:2]) > 2 else grid


def _is_blank(values: NDArray) -> bool:
    blocks = cv2.resize(values, (8, 8), interpolation=cv2.INTER_AREA)
    return bool(np.ptp(blocks) <= max(values.max() / 4, 2))


def _full_scale(peak: int) -> int:
    """Of the shallowest usual sensor that can give this value."""
    return next(2**bits - 1 for bits in (8, 10, 12, 14, 16) if peak < 2**bits)


def _is_shifted(one: ValueRange, other: ValueRange) -> bool:
    """Whether one is brighter by about as many bits as it leaves unused at the bottom."""
    fine, coarse = sorted((one, other), key=lambda own: own.step)
    factor = coarse.step // fine.step
    is_flat = not (fine.width and coarse.width)
    return not is_flat and factor in (4, 16, 64, 256) and coarse.high > 0.6 * factor * fine.high


def _look_alike(deep: Sequence[ValueRange], white: int, shallow: Sequence[ValueRange]) -> bool:
    """Whether 16-bit photos, scaled by this white, have the 8-bit ones' contrast."""
    scaled = median(own.width for own in deep) * 255 / white
    return 1 / 2 < (scaled + 1) / (median(own.width for own in shallow) + 1) < 2
