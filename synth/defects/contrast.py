"""Whether a defect stands out from the marks that the clean surface around it has anyway."""

import cv2
import numpy as np

from ..plumbing.images import Image, Mask, as_grey, brightest_channel
from ..plumbing.morphology import erode, square
from .contents import Site
from .optics import percentile

MOST_GAIN = 3.0
WIDEST_MARK = 9  # pixels at size 256; what is wider is judged at this width
SURROUND = 14  # pixels at size 256
RIM = 10  # pixels at size 256
LEAST_SURFACE = 0.15  # of the surround
# High enough to see a texture's bolder marks, and blind to the few edges of a smooth part.
SURFACE_PERCENTILE = 85
DEFECT_PERCENTILE = 90


def difference(first: Image, second: Image) -> Image:
    change = cv2.absdiff(first, second)
    return change if change.ndim == 2 else brightest_channel(change)


def standing_out(
    before: Image, after: Image, site: Site, times: float, may_strengthen: bool
) -> Image | None:
    """The defect with `times` the contrast of the surface at its own width, if it can have it."""
    if not times:
        return after
    change = difference(before, after) * site.stencil
    contrast = _contrast(change, site.stencil)
    if not contrast:
        return None
    needed = times * _surface_contrast(site, _width(change > contrast / 2))
    if contrast >= needed:
        return after
    gain = (needed + 1) / contrast
    if not may_strengthen or gain > MOST_GAIN:
        return None
    stronger = cv2.addWeighted(after, gain, before, 1 - gain, 0)
    # Nothing gets darker than black.
    return stronger if _contrast(difference(before, stronger), site.stencil) >= needed else None


def _contrast(change: Image, stencil: Mask) -> float:
    return percentile(change[stencil], DEFECT_PERCENTILE)


def _width(marks: Mask) -> float:
    """A line's thickness or a spot's radius: twice the area over the outline."""
    pixels = marks.view(np.uint8)
    sides = np.count_nonzero(pixels[1:] != pixels[:-1])
    sides += np.count_nonzero(pixels[:, 1:] != pixels[:, :-1])
    # Pixel sides overcount a slanted outline by about a quarter.
    return 2.5 * cv2.countNonZero(pixels) / max(int(sides), 1)


def _surface_contrast(site: Site, width: float) -> float:
    """How much marks of this width differ from their surroundings on the clean part."""
    part, margin = site.part, round(SURROUND * site.part.scale)
    around = tuple(slice(max(span.start - margin, 0), span.stop + margin) for span in site.window)
    # Near the outline, contrast is the part's form. A slim part has no broad surface at all.
    inside = erode(part.mask[around], square(2 * round(RIM * part.scale)))
    if np.count_nonzero(inside) < LEAST_SURFACE * inside.size:
        return 0.0
    grey = as_grey(part.image[around]).astype(np.float32)
    side = int(min(width, WIDEST_MARK * part.scale)) | 1
    marks = cv2.absdiff(cv2.blur(grey, (side, side)), cv2.blur(grey, (2 * side + 3,) * 2))
    step = 1 + max(grey.shape) // 64
    sampled = marks[::step, ::step][inside[::step, ::step]]
    return percentile(sampled, SURFACE_PERCENTILE) if sampled.size else 0.0
