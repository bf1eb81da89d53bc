"""Which colours belong to the backdrop, judged over a category's images together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from ..plumbing.images import Mask
from .scene import BINS, Scene

SECTORS = 16
RECURRING = 0.35  # a backdrop colour shows in this share of sectors; a part at the border does not

_NEIGHBOURS = np.array([(a * BINS + b) * BINS + c for a, b, c in product((-1, 0, 1), repeat=3)])


@dataclass(frozen=True)
class Palette:
    """Flags over colour bins."""

    backdrop: NDArray[np.bool_]
    surely_part: NDArray[np.bool_]

    @classmethod
    def from_margins(cls, scenes: Sequence[Scene]) -> Self:
        """A first guess: the colours that recur around the frame."""
        sightings = np.zeros(BINS**3, np.int32)
        for scene in scenes:
            ys, xs = np.nonzero(scene.margin)
            angle = np.arctan2(ys / scene.shape[0] - 0.5, xs / scene.shape[1] - 0.5)
            sectors = (angle / (2 * np.pi) % 1 * SECTORS).astype(int)
            colours = scene.colours[ys, xs]
            for sector in range(SECTORS):
                sightings[np.unique(colours[sectors == sector])[:, None] + _NEIGHBOURS] += 1
        backdrop = sightings >= RECURRING * SECTORS * len(scenes)
        return cls(backdrop, np.zeros_like(backdrop))

    @classmethod
    def from_masks(
        cls, scenes: Sequence[Scene], parts: Sequence[Mask], backdrops: Sequence[Mask]
    ) -> Self:
        """A better one, which also knows the shadows and glare of earlier masks."""
        part, backdrop = _histogram(scenes, parts), _histogram(scenes, backdrops)
        return cls(backdrop > part + 0.02, part > 10 * backdrop + 0.02)


def _histogram(scenes: Sequence[Scene], masks: Sequence[Mask]) -> NDArray:
    """Pixels per image in each colour bin, smoothed along each axis."""
    colours = np.concatenate([s.colours[mask] for s, mask in zip(scenes, masks, strict=True)])
    counts = (np.bincount(colours, minlength=BINS**3) / len(scenes)).astype(np.float32)
    for _ in range(3):
        counts = cv2.GaussianBlur(counts.reshape(-1, BINS), (5, 1), 0.6).T.copy()
    return counts.ravel()
