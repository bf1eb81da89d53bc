"""Patterned backdrops, such as a perforated board, whose marks share a colour with the part."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ..plumbing.images import Floats, Mask
from ..plumbing.morphology import closed, dilate, disk, opened, square
from .palette import Palette
from .scene import Scene, magnitude

THICKER_THAN_MARKS = 33
# A shadow on the backdrop keeps its tint, so tint counts for more than lightness.
_AXIS_WEIGHTS = np.array([1, 4, 4], np.float32)


@dataclass(frozen=True)
class Pattern:
    mark: Floats  # the marks' colour, relative to the backdrop's main one
    tolerance: float  # how far from it marks stray

    @classmethod
    def find(cls, scenes: Sequence[Scene], palette: Palette) -> Self | None:
        colours = np.concatenate(
            [scene.residual[scene.margin & palette.backdrop[scene.colours]] for scene in scenes]
        )
        if not len(colours):
            return None
        contrast = np.linalg.norm(colours, axis=1)
        usual, strong = np.quantile(contrast, [0.35, 0.97])
        if strong < max(30, 8 * usual):
            return None
        marks = colours[contrast > 0.8 * strong]
        mark = np.median(marks, axis=0)
        return cls(mark, min(22, 3 * float(np.median(np.linalg.norm(marks - mark, axis=1))) + 2))

    def complete(self, scene: Scene, part: Mask) -> Mask:
        """Add the stretches of the part that are coloured like the marks."""
        strength = self._strength(scene)
        bulk = self._bulk(scene, strength)
        part = bulk | (part & ~self._marks(scene, bulk))
        clear = ~dilate(opened(part, disk(3)), square(25))
        stray = (strength > 0.5) & ~_repeats_elsewhere(strength > 0.5, clear)
        # A shadow is stray too, but it does not stand out from both its sides as a lead does.
        ridge = cv2.morphologyEx(strength, cv2.MORPH_TOPHAT, square(13)) > 0.25
        part |= opened(stray & ridge, disk(3)) & ~dilate(bulk, square(25))
        # Next to the bulk a lead is in its shade, and often too dark to tell from a mark.
        return part | (closed(opened(part, disk(3)), square(11)) & ridge & dilate(bulk, square(25)))

    def bulk(self, scene: Scene) -> Mask:
        """Whatever is too thick to be a mark."""
        return self._bulk(scene, self._strength(scene))

    def _bulk(self, scene: Scene, strength: Floats) -> Mask:
        tint = np.hypot(*cv2.split(scene.residual)[1:])
        unlike = (strength > 0.9) | (tint > 0.9 * np.hypot(*self.mark[1:]) + 2)  # a sheen is pale
        return opened(closed(unlike, disk(3)), square(THICKER_THAN_MARKS))

    def _marks(self, scene: Scene, bulk: Mask) -> Mask:
        alike = (magnitude(scene.residual - self.mark) < self.tolerance) & (scene.gradient < 6)
        return dilate(opened(alike & ~bulk, disk(3)), disk(3))

    def _strength(self, scene: Scene) -> Floats:
        """0 on the backdrop's main colour, and 1 as far from it as a mark is."""
        return magnitude(scene.residual * _AXIS_WEIGHTS) / np.linalg.norm(self.mark * _AXIS_WEIGHTS)


def _repeats_elsewhere(marks: Mask, clear: Mask) -> Mask:
    """Where the pattern, shifted by its own periods from clear backdrop, puts a mark."""
    height, width = marks.shape
    if not marks[clear].any() or marks[clear].all():
        return np.ones_like(marks)

    def autocorrelation(values: np.ndarray) -> np.ndarray:
        power = np.abs(np.fft.rfft2(values[::2, ::2].astype(np.float32), marks.shape)) ** 2
        return np.fft.fftshift(np.fft.irfft2(power, marks.shape))

    overlap = autocorrelation(clear)
    match = autocorrelation((marks - marks[clear].mean()) * clear)
    match /= np.maximum(overlap, 0.1 * overlap.max() + 1)
    peaks = np.argwhere((match >= cv2.dilate(match, square(15))) & (match > 0.5 * match.max()))
    peaks = peaks[np.argsort(-match[tuple(peaks.T)], kind="stable")][1:25]

    evidence = np.stack([dilate(marks, disk(5)) & clear, clear])
    evidence = np.pad(evidence, ((0, 0), (height, height), (width, width)))
    votes = np.zeros((2, height, width), np.uint8)
    for y, x in 2 * (peaks - (height // 2, width // 2)) + (height, width):
        votes += evidence[:, y : y + height, x : x + width]
    return 2 * votes[0] >= votes[1]
