"""A good image with its object mask, and the places on it where a defect can go."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..plumbing.images import Image, Mask
from ..plumbing.morphology import boxes, disk, erode
from ..recipe.kinds import Place
from ..recipe.values import Box


class Part:
    def __init__(
        self, image: Image, mask: Mask, exclude: Sequence[Box] = (), smallest: float | None = None
    ) -> None:
        self.image, self.mask = image, mask
        self.smallest = smallest  # the width in pixels of the smallest defect that matters
        self.excluded = boxes(mask.shape, exclude)
        self.scale = math.sqrt(mask.size) / 256  # recipes give pixels at size 256

    @cached_property
    def inside(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.mask)

    @cached_property
    def outside(self) -> NDArray[np.intp]:
        return np.flatnonzero(~self.mask)

    @cached_property
    def outline(self) -> NDArray[np.intp]:
        """For a part that fills the frame, the frame's edge."""
        rim = np.flatnonzero(self.mask & ~erode(self.mask, disk(3)))
        return rim if len(rim) else np.flatnonzero(~np.pad(self.mask[1:-1, 1:-1], 1))

    def point(self, rng: Generator, place: Place) -> tuple[int, int]:
        """A random (row, column)."""
        if place == "anywhere":
            index = rng.integers(self.mask.size)
        else:
            pixels = self.outline if place == "outline" else self.inside
            index = pixels[rng.integers(len(pixels))]
        return divmod(int(index), self.mask.shape[1])
