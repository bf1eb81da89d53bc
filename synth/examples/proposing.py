"""Proposing a mask for a defect that nobody drew, from how its photo differs from good ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..plumbing.images import Floats, Image, Mask, resize, resize_mask, working_shape
from ..plumbing.jobs import spread
from ..plumbing.morphology import boxes, dilate, square
from . import cues, outlines
from .donors import Layout
from .novelty import PatchBank
from .tones import smooth

LARGEST_SIZE = 640  # photos are compared at no more than this
OVERLAID_PHOTOS = 12  # good ones that the others are laid over, which is slow
CREDIBLE = 1.25  # times the boldest score that good photos usually reach
RIVAL = 0.75  # of the boldest score: with as much elsewhere, either place may be the defect
PLACES = (80, 80)  # the grid on which good photos' cues are remembered
MARK_GROUND = 41  # pixels, across which the surface around a mark is taken
BORDER = 0.03  # of the frame, where slivers of background come and go
# Sums of cues, which harmless marks seldom raise together: for lines, pits and stains.
# The cues are marks, three sizes of spots, two of novelty, and stains.
MIXTURES = ((1, 0, 0, 0, 1, 1, 0), (0, 1, 1, 1, 1, 0, 0), (0, 0, 0, 0, 0, 0, 1))


@dataclass(frozen=True)
class Proposal:
    mask: Mask
    boldness: float
    rival: float  # the boldest score away from the mask

    @property
    def is_credible(self) -> bool:
        return self.boldness >= max(CREDIBLE, self.rival / RIVAL) and bool(self.mask.any())


class Proposer:
    """Scores each pixel, in multiples of the boldest score that a good photo usually has."""

    def __init__(self, goods: Sequence[Image], layout: Layout) -> None:
        goods = [_limited(good) for good in goods]
        search = _Marks if layout.is_texture or len(goods) < 3 else _Differences
        self._search = search(goods, layout.turns)

    def propose(self, image: Image) -> Proposal:
        score, mask = self._search.find(_limited(image))
        rival = (_inner(score) * ~dilate(mask, square(31))).max()
        return Proposal(resize_mask(mask, image.shape), float(_peak(score)), float(rival))


class _Differences:
    """For an object, over which good ones can be laid."""

    def __init__(self, goods: list[Image], turns: bool) -> None:
        self._goods, self._turns = goods, turns
        found = [
            cues.unlike(goods[n], goods[:n] + goods[n + 1 :], turns)[None]
            for n in spread(range(len(goods)), OVERLAID_PHOTOS)
        ]
        # Wide, since so few photos show a wandering print in only some of its places.
        self._places = _Places(found, turns, reach=15, floor=0.25)
        self._usual_difference = _usual_peak(found, 75)
        self._usual_score = _usual_peak(self._places.of_goods(found), 75)

    def find(self, image: Image) -> tuple[Floats, Mask]:
        difference = cues.unlike(image, self._goods, self._turns)
        score = self._places.discounted(difference[None])[0] / self._usual_score
        return score, outlines.of_difference(difference / self._usual_difference, _seeds(score))


class _Marks:
    """For a surface, which no other photo matches pixel for pixel."""

    def __init__(self, goods: list[Image], turns: bool) -> None:
        if len(goods) == 1:  # turned over, it is nearly a second photo
            goods = [goods[0], cv2.flip(goods[0], -1)]
        self._banks = [PatchBank(goods, shrink) for shrink in (2, 4)]
        found: list[np.ndarray] = [
            self._cues(good, n).astype(np.float16) for n, good in enumerate(goods)
        ]
        self._places = _Places(found, turns, reach=5, floor=0.5)
        for own, discounted in zip(found, self._places.of_goods(found), strict=True):
            own[:] = discounted  # in place, since all are held at once
        self._weights = np.divide(MIXTURES, _usual_peak(found, 85), dtype=np.float32)
        sums = (self._sums(own) for own in found)
        self._weights /= _usual_peak(sums, 85)[:, None]
        self._weights[-1] *= 0.7  # uneven light passes for a faint stain

    def find(self, image: Image) -> tuple[Floats, Mask]:
        sums = self._sums(self._places.discounted(self._cues(image)))
        score = sums[_peak(sums).argmax()]
        seeds, stains = _seeds(score), sums[-1]
        # A stain's rim may be bolder than the stain, but its mask is the whole of it.
        if stains[dilate(seeds, square(15))].max() > 1:
            return score, outlines.of_mark(image, seeds, sums.max(0) > 0.5, cues.STAIN_GROUND)
        return score, outlines.of_mark(image, seeds, score > 0.5, MARK_GROUND)

    def _sums(self, found: Floats) -> Floats:
        return np.einsum("mc,cij->mij", self._weights, found.astype(np.float32))

    def _cues(self, image: Image, without: int | None = None) -> Floats:
        broad = resize(cues.spots(cv2.pyrDown(image), 17), image.shape)
        spots = [cues.spots(image, 7), cues.spots(image, 17), broad]
        novelties = [bank.novelty(image, without) for bank in self._banks]
        return np.array([cues.marks(image), *spots, *novelties, cues.stains(image)])


class _Places:
    """A cue counts less where good photos raise it too, as at edges, glints and grease."""

    def __init__(self, found: Sequence[Floats], turns: bool, reach: int, floor: float) -> None:
        self._turns, self._blur, self._floor = turns, 0.3 * reach, floor
        coarse = ([resize(cue.astype(np.float32), PLACES) for cue in own] for own in found)
        self._busy = np.square([[cv2.dilate(cue, square(reach)) for cue in own] for own in coarse])

    def discounted(self, found: Floats, without: int | None = None) -> Floats:
        """(cues, H, W). `without` is a good photo to leave out."""
        if self._turns:  # a place in the frame is no place on the part
            return found
        busy = np.mean([own for n, own in enumerate(self._busy) if n != without], axis=0)
        usual = (smooth(np.sqrt(own), self._blur) for own in busy)
        floored = (own + self._floor * own.mean() + 0.002 for own in usual)
        return found / [resize(own, found.shape[1:]) for own in floored]

    def of_goods(self, found: Sequence[Floats]) -> Iterable[Floats]:
        return (self.discounted(own, n) for n, own in enumerate(found))


def _seeds(score: Floats) -> Mask:
    """The boldest place, and any other that is credible and nearly as bold."""
    peak = float(_peak(score))
    return _inner(score) >= min(peak, max(CREDIBLE, 0.7 * peak))


def _usual_peak(maps: Iterable[Floats], percentile: int) -> Floats:
    """Not the highest, because a few good photos have a bold mark of their own."""
    return np.percentile([_peak(own.astype(np.float32)) for own in maps], percentile, 0) + 1e-3


def _peak(score: Floats) -> Floats:
    return _inner(score).max(axis=(-2, -1))


def _inner(score: Floats) -> Floats:
    return score * boxes(score.shape[-2:], [(BORDER, BORDER, 1 - BORDER, 1 - BORDER)])


def _limited(image: Image) -> Image:
    return resize(image, working_shape(image.shape, LARGEST_SIZE, native=True))
