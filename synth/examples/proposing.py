"""Proposing a mask for a defect that nobody drew, from how its photo differs from good ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..plumbing.images import Floats, Image, Mask, as_grey, resize, resize_mask, working_shape
from ..plumbing.morphology import Regions, closed, dilate, disk, square
from .donors import Layout
from .tones import around, filled, magnitude, smooth, to_tones, with_channels

LARGEST_SIZE = 640  # photos are compared at no more than this
ROUGH_SIZE = 64
CALIBRATION_PHOTOS = 12
NEAREST = 10
CREDIBLE = 1.15  # times the boldest difference that good photos show
MARK_WIDTHS = ((0.8, 9), (1.5, 21), (3, 61))  # a blur, and the median that gives its ground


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
        best = max(cues, key=np.max)
        peak = float(best.max())
        regions = Regions(closed(best > min(0.5 * peak, 0.8), disk(5)))
        mask = regions.select(regions.overlap(best >= min(peak, max(CREDIBLE, 0.7 * peak))) > 0)
        return Proposal(resize_mask(_without_holes(mask), image.shape), peak)

    def _cues(self, image: Image, goods: Sequence[Image]) -> list[Floats]:
        cues = [_marks(image, *width) for width in MARK_WIDTHS]
        if self._layout.is_texture or len(self._goods) < 3:
            return cues
        unlike = _unlike(image, goods, self._layout.turns)
        return [*cues, smooth(unlike, 1.5), smooth(unlike, 4)]


def within_box(image: Image, box: Mask) -> Mask | None:
    """The defect inside a drawn box, if it stands clear of the surroundings and spans the box."""
    window = around(box, 10)
    tones, inside = to_tones(image[window]), box[window]
    if inside.all() or np.count_nonzero(inside) < 25:
        return None
    change = magnitude(smooth(tones - filled(smooth(tones, 3), ~dilate(inside, disk(3))), 0.8))
    level = max(np.percentile(change[~inside], 95), 0.3 * np.percentile(change[inside], 98))
    found = _without_holes(closed(inside & (change > level), disk(5))) & inside
    drawn, spanned = (cv2.boundingRect(m.view(np.uint8))[2:] for m in (inside, found))
    if min(np.divide(spanned, drawn)) < 0.7 or found.sum() < 0.05 * inside.sum():
        return None
    mask = np.zeros_like(box)
    mask[window] = dilate(found, disk(3)) & inside
    return mask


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
    # What runs along the frame's edge is mostly a sliver of background.
    change[~np.pad(np.ones_like(change, bool)[4:-4, 4:-4], 4)] = 0
    for along, margin in ((0, change.shape[1] // 8), (1, change.shape[0] // 8)):
        line = np.percentile(change, 60, axis=along, keepdims=True)
        line.ravel()[margin:-margin] = 0
        change = np.maximum(change - 2 * cv2.dilate(line, square(5)), 0)
    return change / (np.percentile(change, 75) + 0.004)


def _unlike(image: Image, goods: Sequence[Image], turns: bool) -> Floats:
    """How far each pixel is from the good photos', once they are laid over this one."""
    tones = smooth(to_tones(image), 0.8)
    laid = [_laid_over(image, good, turns) for good in goods]
    laid.sort(key=lambda other: cv2.norm(as_grey(other), as_grey(image), cv2.NORM_L1))
    distances = []
    for other in laid[:NEAREST]:
        theirs = with_channels(smooth(to_tones(other), 0.8), tones.shape[2])
        theirs += np.median((tones - theirs)[::4, ::4], axis=(0, 1))
        low, high = (np.atleast_3d(f(theirs, square(3))) for f in (cv2.erode, cv2.dilate))
        distances.append(smooth(magnitude(tones - tones.clip(low, high)), 1.5))
    return np.sort(distances, axis=0)[:2].mean(axis=0)


def _laid_over(image: Image, good: Image, turns: bool) -> Image:
    good, shape = resize(good, image.shape), working_shape(image.shape, ROUGH_SIZE)
    fixed, moving = (resize(as_grey(i), shape).astype(np.float32) for i in (image, good))
    motion = _rough_motion(fixed, moving) if turns else np.eye(2, 3, dtype=np.float32)
    try:
        until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-4)
        motion = cv2.findTransformECC(fixed, moving, motion, cv2.MOTION_EUCLIDEAN, until, None, 3)[
            1
        ]
    except cv2.error:  # they have too little in common, as when the part is missing
        pass
    times = image.shape[1] / shape[1]
    motion[:, 2] = times * motion[:, 2] + (np.eye(2) - motion[:, :2]).sum(1) * (times - 1) / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(good, motion, image.shape[1::-1], None, flags, cv2.BORDER_REPLICATE)


def _rough_motion(fixed: Floats, moving: Floats) -> Floats:
    """The best turn about the middle of what differs from the backdrop."""
    weights = [np.abs(grey - np.median(grey)) ** 2 + 1e-6 for grey in (fixed, moving)]
    own, other = (
        np.array([m["m10"], m["m01"]]) / m["m00"] for m in (cv2.moments(w) for w in weights)
    )

    def motion(angle: float) -> Floats:
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        return np.column_stack([turn, other - turn @ own]).astype(np.float32)

    def misfit(guess: Floats) -> float:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        turned = cv2.warpAffine(moving, guess, fixed.shape[::-1], None, flags, cv2.BORDER_REPLICATE)
        return cv2.norm(fixed, turned)

    return min(map(motion, np.linspace(0, 2 * math.pi, 48, endpoint=False)), key=misfit)
