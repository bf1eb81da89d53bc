"""Proposing a mask for a defect that nobody drew, from how its photo differs from good ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..plumbing.images import Floats, Image, Mask, as_grey, resize, resize_mask, working_shape
from ..plumbing.morphology import Regions, around, boxes, closed, dilate, disk, square
from .donors import Layout
from .overlay import bent_onto, laid_over
from .tones import filled, magnitude, smooth, to_tones, with_channels

LARGEST_SIZE = 640  # photos are compared at no more than this
CALIBRATION_PHOTOS = 12
NEAREST = 10
CREDIBLE = 1.35  # times the boldest difference that good photos show
MARK_WIDTHS = ((0.8, 9), (1.5, 21), (3, 61))  # a blur, and the median that gives its ground
SPOT_WIDTHS = (7, 17)
SMALL_DEFECT = 300  # pixels
BORDER = 0.03  # of the frame, where slivers of background come and go


@dataclass(frozen=True)
class Proposal:
    mask: Mask
    boldness: float

    @property
    def is_credible(self) -> bool:
        return self.boldness >= CREDIBLE and bool(self.mask.any())


class Proposer:
    """Each cue maps how unusual a photo is. The one that most exceeds the good photos' wins."""

    def __init__(self, goods: Sequence[Image], layout: Layout) -> None:
        self._layout, self._goods = layout, [_limited(good) for good in goods]
        peaks = [
            [cue.max() for cue in self._cues(good, self._goods[:n] + self._goods[n + 1 :])]
            for n, good in enumerate(self._goods[:CALIBRATION_PHOTOS])
        ]
        self._usual = np.percentile(peaks, 85, axis=0) + 1e-3

    def propose(self, image: Image) -> Proposal:
        cues = self._cues(_limited(image), self._goods)
        cues = [cue / usual for cue, usual in zip(cues, self._usual, strict=False)]
        winner = int(np.argmax([cue.max() for cue in cues]))
        best, peak = cues[winner], float(cues[winner].max())
        # A mark ends at half its height. A difference from good parts shows only the boldest bits.
        is_mark = winner < len(MARK_WIDTHS) + len(SPOT_WIDTHS)
        level, gap = (min(0.55 * peak, 1), 5) if is_mark else (min(0.4 * peak, 0.6), 15)
        regions = Regions(closed(best > level, disk(gap)))
        mask = regions.select(regions.overlap(best >= min(peak, max(CREDIBLE, 0.7 * peak))) > 0)
        return Proposal(_tightened(image, resize_mask(_without_holes(mask), image.shape)), peak)

    def _cues(self, image: Image, goods: Sequence[Image]) -> list[Floats]:
        cues = [_marks(image, *width) for width in MARK_WIDTHS]
        cues += [_spots(image, width) for width in SPOT_WIDTHS]
        if not self._layout.is_texture and len(self._goods) >= 3:
            unlike = _unlike(image, goods, self._layout.turns)
            cues += [smooth(unlike, 1), smooth(unlike, 4)]
        inner = boxes(image.shape, [(BORDER, BORDER, 1 - BORDER, 1 - BORDER)])
        return [cue * inner for cue in cues]


def within_box(image: Image, box: Mask) -> Mask | None:
    """The defect inside a drawn box, if it stands clear of the surroundings and spans the box."""
    window = around(box, 10)
    tones, inside = to_tones(image[window]), box[window]
    if inside.all() or np.count_nonzero(inside) < 25:
        return None
    change = _against_surroundings(tones, inside)
    level = max(np.percentile(change[~inside], 95), 0.3 * np.percentile(change[inside], 98))
    span = min(cv2.boundingRect(inside.view(np.uint8))[2:])
    found = _without_holes(closed(inside & (change > level), disk(max(span // 3, 3)))) & inside
    drawn, spanned = (cv2.boundingRect(m.view(np.uint8))[2:] for m in (inside, found))
    if min(np.divide(spanned, drawn)) < 0.8 or found.sum() < 0.1 * inside.sum():
        return None
    mask = np.zeros_like(box)
    mask[window] = dilate(found, disk(max(span // 6, 3))) & inside
    return mask


def _tightened(image: Image, mask: Mask) -> Mask:
    """The cues blur a stark defect into its surroundings. A faint one is left as it is."""
    window = around(mask, 10)
    inside, tight = mask[window], np.zeros_like(mask)
    if inside.all() or not inside.any():
        return mask
    change = _against_surroundings(to_tones(image[window]), inside)
    level = 0.4 * change[inside].max()
    if level < 1.5 * np.percentile(change[~inside], 90) or inside.sum() > SMALL_DEFECT:
        return mask
    tight[window] = _without_holes(closed(inside & (change > level), disk(5)))
    return tight


def _against_surroundings(tones: Floats, inside: Mask) -> Floats:
    return magnitude(smooth(tones - filled(smooth(tones, 3), ~dilate(inside, disk(3))), 0.8))


def _limited(image: Image) -> Image:
    return resize(image, working_shape(image.shape, LARGEST_SIZE, native=True))


def _without_holes(mask: Mask) -> Mask:
    """A large hole is more likely good surface inside a ring."""
    gaps = Regions(~mask)
    is_inner = gaps.overlap(~np.pad(np.ones_like(mask)[1:-1, 1:-1], 1)) == 0
    return mask | gaps.select(is_inner & (gaps.areas < np.count_nonzero(mask) / 2))


def _marks(image: Image, blur: float, ground: int) -> Floats:
    """Spots and lines, in multiples of what this photo's surface usually shows."""
    change = magnitude(smooth(to_tones(image) - to_tones(cv2.medianBlur(image, ground)), blur))
    # What runs all along one side of the frame is the part's edge.
    for along, margin in ((0, change.shape[1] // 8), (1, change.shape[0] // 8)):
        line = np.percentile(change, 60, axis=along, keepdims=True)
        line.ravel()[margin:-margin] = 0
        change = np.maximum(change - 2 * cv2.dilate(line, square(5)), 0)
    return change / (np.percentile(change, 75) + 0.004)


def _spots(image: Image, width: int) -> Floats:
    """Marks that no straight line fits into, as one does into threads, grain and edges."""
    grey, lines = cv2.GaussianBlur(as_grey(image), (0, 0), 0.7), []
    for angle in np.linspace(0, np.pi, 12, endpoint=False):
        end = np.rint(width // 2 * np.array([np.cos(angle), np.sin(angle)])).astype(int)
        ends = (width // 2 - end).tolist(), (width // 2 + end).tolist()
        lines.append(cv2.line(np.zeros((width, width), np.uint8), *ends, 1))
    no_dark = np.min([cv2.morphologyEx(grey, cv2.MORPH_CLOSE, line) for line in lines], axis=0)
    no_light = np.max([cv2.morphologyEx(grey, cv2.MORPH_OPEN, line) for line in lines], axis=0)
    # Glints are common on good parts.
    dark, light = to_tones(no_dark) - to_tones(grey), to_tones(grey) - to_tones(no_light)
    change = smooth(np.maximum(dark, 0.5 * light)[..., 0], width / 10)
    return change / (cv2.blur(change, (5 * width, 5 * width)) + np.percentile(change, 75) + 0.01)


def _unlike(image: Image, goods: Sequence[Image], turns: bool) -> Floats:
    """How far each pixel is from the good photos', once they are laid over this one."""
    tones = smooth(to_tones(image), 0.8)
    laid = [laid_over(image, good, turns) for good in goods]
    laid.sort(key=lambda other: cv2.norm(as_grey(other), as_grey(image), cv2.NORM_L1))
    distances = []
    for other in laid[:NEAREST]:
        theirs = with_channels(smooth(to_tones(bent_onto(image, other)), 0.8), tones.shape[2])
        theirs += np.median((tones - theirs)[::4, ::4], axis=(0, 1))
        low, high = (np.atleast_3d(f(theirs, square(3))) for f in (cv2.erode, cv2.dilate))
        distances.append(smooth(magnitude(tones - tones.clip(low, high)), 1.5))
    return np.sort(distances, axis=0)[:2].mean(axis=0)
