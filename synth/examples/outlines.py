"""Where a defect ends, once a box or its boldest pixels say where it is."""

import cv2
import numpy as np

from ..plumbing.images import Floats, Image, Mask
from ..plumbing.morphology import Regions, around, closed, dilate, disk, square
from .cues import contrast
from .tones import filled, magnitude, smooth, to_tones

CLEAR = 4  # times the photo's usual contrast


def of_mark(image: Image, seeds: Mask, allowed: Mask, ground: int) -> Mask:
    """A mark ends at about half its height, or later if it is still clear of the grain."""
    change, seeds = contrast(image, ground), dilate(seeds, disk(3))
    top, grain = change[seeds].max(), np.percentile(change, 75) + 0.002
    found = allowed & (change > min(0.45 * top, CLEAR * grain))
    return _joined(found, seeds & (change > 0.7 * top), 9)


def of_difference(difference: Floats, seeds: Mask) -> Mask:
    """A difference from good parts shows only a defect's boldest bits, so wide gaps are closed."""
    level = min(0.3 * difference[seeds].max(), 0.55)
    halo = 0.3 * cv2.dilate(difference, square(15))  # a stark defect is blurred far outwards
    return _joined(difference > np.maximum(level, halo), seeds, 13)


def within_box(image: Image, box: Mask) -> Mask | None:
    """The defect inside a drawn box, if it stands clear of the surroundings and spans the box."""
    window = around(box, 10)
    tones, inside = to_tones(image[window]), box[window]
    if inside.all() or np.count_nonzero(inside) < 25:
        return None
    change = magnitude(smooth(tones - filled(smooth(tones, 3), ~dilate(inside, disk(3))), 0.8))
    level = max(np.percentile(change[~inside], 95), 0.3 * np.percentile(change[inside], 98))
    span = min(cv2.boundingRect(inside.view(np.uint8))[2:])
    found = _without_holes(closed(inside & (change > level), disk(max(span // 3, 3)))) & inside
    drawn, spanned = (cv2.boundingRect(m.view(np.uint8))[2:] for m in (inside, found))
    if min(np.divide(spanned, drawn)) < 0.8 or found.sum() < 0.1 * inside.sum():
        return None
    mask = np.zeros_like(box)
    mask[window] = dilate(found, disk(max(span // 6, 3))) & inside
    return mask


def _joined(found: Mask, seeds: Mask, gap: int) -> Mask:
    regions = Regions(closed(found, disk(gap)))
    return _without_holes(regions.select(regions.overlap(seeds) > 0))


def _without_holes(mask: Mask) -> Mask:
    """A large hole is more likely good surface inside a ring."""
    gaps = Regions(~mask)
    is_inner = gaps.overlap(~np.pad(np.ones_like(mask)[1:-1, 1:-1], 1)) == 0
    return mask | gaps.select(is_inner & (gaps.areas < np.count_nonzero(mask) / 2))
