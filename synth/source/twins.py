"""Finding the test photos that show an example's own defect again."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress

import cv2
import numpy as np

from ..plumbing.errors import some
from ..plumbing.images import Floats, Mask, as_grey, resize, resize_mask, working_shape
from ..plumbing.jobs import spread, threaded
from ..plumbing.morphology import around, dilate, disk
from ..plumbing.progress import log
from .alignment import evened
from .likeness import Thumbnail, is_same_scene
from .splitting import SplitCategory, copy_marks
from .staging import Staged

SIZE = 320  # photos are compared at no more than this
MARGIN, MOST_SHIFT = 16, 0.08  # pixels around the defect, and of the frame
COMPARED_GOODS = 16
LEAST_LIKENESS = 0.26
BEYOND_GOOD = 0.15  # the share of the way from the good photos' likeness to a perfect one


def without_twins(split: SplitCategory) -> SplitCategory:
    category = split.staged
    if not (category.examples and category.test):
        return split
    goods = list(threaded(_detail, spread(category.train, COMPARED_GOODS)))
    detail_of = cache(_detail)  # on first use, since their masks rule most photos out
    origin, kept, twins = category.source.origin, category.test, dict[str, str]()
    # A pit grows from shot to shot, so a twin's own twins are looked for too.
    waiting = [(item, item) for item in category.examples]
    while waiting and kept:
        shot, example = waiting.pop(0)
        defect = _Defect(shot, goods, detail_of)
        found = list(compress(kept, threaded(defect.is_shown_by, kept)))
        twins |= {origin(item.photo): origin(example.photo) for item in found}
        kept = [item for item in kept if item not in found]
        waiting += [(item, example) for item in found if item.photo.defect_type]
    if twins:
        log.warning(f"{category.name}: {some(twins)} repeat an example, so they are not tested.")
    return replace(split, staged=replace(category, test=kept), twins=twins)


class _Defect:
    """Another exposure, or the same pit some hours later, has the same fine detail around it."""

    def __init__(
        self, item: Staged, goods: Sequence[Floats], detail_of: Callable[[Staged], Floats]
    ) -> None:
        self.item, self._detail, self._detail_of = item, detail_of(item), detail_of
        # With no mask there is no place to look at, and the photos are compared whole.
        self._mask = _marked(item, self._detail.shape)
        if self._mask is not None:
            self._shift = round(MOST_SHIFT * math.sqrt(self._mask.size))
            self._near = dilate(self._mask, disk(2 * self._shift))
            self._window = around(self._mask, MARGIN)
            usual = max(threaded(self.likeness, goods))
            self.needed = max(LEAST_LIKENESS, usual + BEYOND_GOOD * (1 - usual))

    def is_shown_by(self, item: Staged) -> bool:
        if not set(copy_marks(item)).isdisjoint(copy_marks(self.item)):
            return True
        if not item.photo.defect_type:  # a good photo can only be a copy
            return False
        if self._mask is None:
            return is_same_scene(*(Thumbnail.of(i.arrays.image()) for i in (self.item, item)))
        mask = _marked(item, self._near.shape)
        is_near = mask is None or bool((mask & self._near).any())
        return is_near and self.likeness(self._detail_of(item)) > self.needed

    def likeness(self, detail: Floats) -> float:
        padded = np.pad(resize(detail, self._detail.shape), self._shift)
        searched = padded[tuple(slice(s.start, s.stop + 2 * self._shift) for s in self._window)]
        fits = cv2.matchTemplate(searched, self._detail[self._window], cv2.TM_CCORR_NORMED)
        return float(fits.max())


def _marked(item: Staged, shape: tuple[int, ...]) -> Mask | None:
    mask = resize_mask(item.arrays.mask(), shape) if item.photo.mask else None
    return mask if mask is not None and mask.any() else None


def _detail(item: Staged) -> Floats:
    grey = as_grey(item.arrays.image())
    small = resize(grey, working_shape(grey.shape, SIZE, native=True)).astype(np.float32)
    # Threads and weaves are a few strong frequencies, which every part has.
    spectrum = np.fft.fftshift(np.fft.rfft2(evened(small)), 0)
    strength = cv2.blur(np.abs(spectrum), (5, 5))
    spectrum /= np.maximum(strength, np.percentile(strength, 75) + 1e-3)
    return evened(np.fft.irfft2(np.fft.ifftshift(spectrum, 0), small.shape).astype("f4") * 1e4)
