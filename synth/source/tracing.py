"""Which photo another generator's image was made from. docs/importing.md explains the method."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..plumbing.images import Floats, Image, Mask, as_grey, mask_as_image, resize
from .alignment import evened

SIDE = 96  # images are compared as squares, whatever their proportions
RIVAL = (
    5  # a source must stand out from the photo of this rank, which is seldom a shot of its scene
)
MOST_MISFIT = 0.4  # of the rival's
SURE, TIE = 0.95, 0.02
LEAST_UNTOUCHED = 0.1  # of the frame


class Trace(NamedTuple):
    photo: int
    is_upright: bool  # and not mirrored or turned


class Tracer:
    """Correlates what is each photo's own: its fine detail, less the detail that all share."""

    def __init__(self, photos: Iterable[Image]) -> None:
        details = np.stack([_detail(photo) for photo in photos])
        self._usual = details.mean(0)
        self._own = (details - self._usual).reshape(len(details), -1)
        self._squares = self._own**2
        self._energies = self._squares.sum(1)

    def trace(self, image: Image, mask: Mask) -> Trace | None:
        near = cv2.dilate(resize(mask_as_image(mask), (SIDE, SIDE)), np.ones((7, 7), np.uint8))
        pair = np.stack([_detail(image), near == 0], dtype=np.float32)
        if (photo := self._best([pair])) is not None:
            return Trace(photo, True)
        turned = [np.rot90(own, n, (1, 2)) for own in (pair, pair[:, ::-1]) for n in range(4)]
        return None if (photo := self._best(turned[1:])) is None else Trace(photo, False)

    def _best(self, views: Sequence[Floats]) -> int | None:
        own = np.stack([(detail - self._usual).ravel() for detail, _ in views])
        untouched = np.stack([kept.ravel() for _, kept in views])
        whole = likeness = _correlation(own, self._own, self._energies)
        if untouched.mean() >= LEAST_UNTOUCHED:
            outside = _correlation(own * untouched, self._own, untouched @ self._squares.T)
            likeness = np.maximum(whole, outside)
        ranked = np.sort(likeness.max(0))[::-1][:RIVAL]
        if ranked[0] < SURE and 1 - ranked[0] > MOST_MISFIT * min(1 - ranked[-1], 1):
            return None
        # A real defect's photo may be a good photo's like everywhere but under the mask.
        return int(np.where(likeness >= ranked[0] - TIE, whole, -1).max(0).argmax())


def _correlation(views: Floats, photos: Floats, energies: Floats) -> Floats:
    return views @ photos.T / (np.sqrt((views**2).sum(1, keepdims=True) * energies) + 1e-3)


def _detail(image: Image) -> Floats:
    square = cv2.resize(as_grey(image), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return evened(square.astype(np.float32))
