"""Proposing a mask for a defect that nobody drew, from how its photo differs from good ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..plumbing.images import Floats, Image, Mask, resize, resize_mask, working_shape
from ..plumbing.morphology import boxes, square
from . import cues, outlines
from .donors import Layout
from .novelty import PatchBank
from .tones import smooth

LARGEST_SIZE = 640  # photos are compared at no more than this
OVERLAID_PHOTOS = 12  # good ones that are laid under the others, which is slow
CREDIBLE = 1.25  # times the boldest score that good photos usually reach
PLACES = (80, 80)
BORDER = 0.03  # of the frame, where slivers of background come and go
# A score is a sum of cues, which harmless marks seldom raise together.
#          mark, small spot, large spot, fine novelty, coarse novelty
MIXTURES = ((1, 0, 0, 1, 1), (0, 1, 1, 1, 0))


@dataclass(frozen=True)
class Proposal:
    mask: Mask
    boldness: float

    @property
    def is_credible(self) -> bool:
        return self.boldness >= CREDIBLE and bool(self.mask.any())


class Proposer:
    """Each score maps how unusual a photo is. The one that most exceeds the good photos' wins."""

    def __init__(self, goods: Sequence[Image], layout: Layout) -> None:
        self._goods, self._turns = [_limited(good) for good in goods], layout.turns
        self._marks = _MarkScores(self._goods, layout.turns)
        self._usual_difference = None
        if not layout.is_texture and len(goods) >= 3:
            self._usual_difference = _usual_peak(
                cues.unlike(good, self._goods[:n] + self._goods[n + 1 :], layout.turns)
                for n, good in enumerate(self._goods[:OVERLAID_PHOTOS])
            )

    def propose(self, image: Image) -> Proposal:
        small = _limited(image)
        difference = np.zeros(small.shape[:2], np.float32)
        if self._usual_difference is not None:
            difference = cues.unlike(small, self._goods, self._turns) / self._usual_difference
        best = max([*self._marks.of(small), difference], key=lambda score: _inner(score).max())
        peak = float(_inner(best).max())
        level = max(CREDIBLE, 0.7 * peak)
        seeds = _inner(best) >= min(peak, level)
        # A mark may be only the core of a defect, and a difference shows more of it.
        if difference[seeds].max() > 0.5:
            mask = outlines.of_difference(difference, seeds | (_inner(difference) >= level))
        else:
            mask = outlines.of_mark(small, seeds, best > 0.5)
        return Proposal(resize_mask(mask, image.shape), peak)


class _MarkScores:
    """Scores that need no overlay. Each good photo is scored against the others to scale them."""

    def __init__(self, goods: Sequence[Image], turns: bool) -> None:
        if len(goods) == 1:  # turned over, it is nearly a second photo
            goods = [goods[0], cv2.flip(goods[0], -1)]
        self._banks, self._turns = [PatchBank(goods, shrink) for shrink in (2, 4)], turns
        found, busy = [], []
        for n, good in enumerate(goods):
            own = self._cues(good, n)
            busy.append([cv2.dilate(resize(cue, PLACES), square(5)) ** 2 for cue in own])
            found.append(own.astype(np.float16))  # all are held at once
        self._busy = np.mean(busy, axis=0)
        for n, own in enumerate(found):
            own[:] = self._for_its_place(own, np.delete(busy, n, axis=0).mean(axis=0))
        self._weights = np.divide(MIXTURES, _usual_peak(found), dtype=np.float32)
        self._weights /= _usual_peak(np.tensordot(self._weights, own, 1) for own in found)[:, None]

    def of(self, image: Image) -> Floats:
        """(mixtures, H, W)"""
        return np.tensordot(self._weights, self._for_its_place(self._cues(image), self._busy), 1)

    def _cues(self, image: Image, without: int | None = None) -> Floats:
        novelties = [bank.novelty(image, without) for bank in self._banks]
        return np.array([cues.marks(image), cues.spots(image, 7), cues.spots(image, 17), *novelties])

    def _for_its_place(self, found: Floats, busy: Floats) -> Floats:
        """A cue counts less where good photos raise it too, as at edges, glints and grease."""
        if self._turns:  # a place in the frame is no place on the part
            return found
        usual = (smooth(np.sqrt(own), 1.5) for own in busy)
        return found / [resize(own + own.mean() / 2 + 0.01, found.shape[1:]) for own in usual]


def _usual_peak(maps: Iterable[Floats]) -> Floats:
    """Not the highest, because a few good photos have a bold mark of their own."""
    peaks = [_inner(own.astype(np.float32)).max(axis=(-2, -1)) for own in maps]
    return np.percentile(peaks, 85, axis=0) + 1e-3


def _inner(score: Floats) -> Floats:
    return score * boxes(score.shape[-2:], [(BORDER, BORDER, 1 - BORDER, 1 - BORDER)])


def _limited(image: Image) -> Image:
    return resize(image, working_shape(image.shape, LARGEST_SIZE, native=True))
