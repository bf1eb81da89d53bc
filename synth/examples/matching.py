"""Finding the places on a photo that look like the surroundings of a real defect.

A spot is (x, y, angle). Points are complex numbers, x + iy, so that turning is a product.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..plumbing.images import Floats, Image, Mask, as_grey
from .tones import to_tones, with_channels

Points = NDArray[np.complex64]

BEYOND_THE_FRAME = -1.0  # the tone there, for a defect that lay on the frame's edge
SHADE_WEIGHT = 0.3  # of a difference in overall shade, against one in pattern
GRAIN_CELL = 4  # pixels


@dataclass(frozen=True)
class Spot:
    at: complex
    angle: float  # radians, clockwise on the screen
    misfit: float = 0


class Surface:
    """A photo, prepared for matching."""

    def __init__(self, image: Image) -> None:
        self.image = image
        tones = with_channels(to_tones(cv2.pyrDown(image)), 3)
        self.exposure = float(np.median(tones[::4, ::4]))
        # OpenCV interpolates four channels twice as fast as three.
        self._tones = cv2.cvtColor(tones - np.float32(self.exposure), cv2.COLOR_RGB2RGBA)

    def tones_at(self, points: Points, sees_edge: bool) -> Floats:
        """For (rows, columns) of points, their tones less the photo's exposure."""
        pairs = points.astype(np.complex64, copy=False).view(np.float32)
        where = pairs.reshape(*points.shape, 2) * 0.5  # dividing complex numbers is slow
        border = cv2.BORDER_CONSTANT if sees_edge else cv2.BORDER_REPLICATE
        beyond = (BEYOND_THE_FRAME,) * 4
        tones = cv2.remap(self._tones, where, None, cv2.INTER_LINEAR, None, border, beyond)
        return cv2.cvtColor(tones, cv2.COLOR_RGBA2RGB)

    def grain_at(self, points: Points) -> Points:
        """Its angle is twice the direction of edges and grain, and its length how clear that is."""
        rows = (points.imag / GRAIN_CELL).astype(int).clip(0, self._grain.shape[0] - 1)
        columns = (points.real / GRAIN_CELL).astype(int).clip(0, self._grain.shape[1] - 1)
        return self._grain[rows, columns]

    @cached_property
    def _grain(self) -> Points:
        grey = as_grey(self.image)
        dx, dy = (cv2.Sobel(grey, cv2.CV_32F, n, 1 - n, scale=1 / 8) for n in (1, 0))
        cells = [max(side // GRAIN_CELL, 1) for side in grey.shape[::-1]]
        xx, yy, xy = (
            cv2.GaussianBlur(cv2.resize(product, cells, interpolation=cv2.INTER_AREA), (0, 0), 2.5)
            for product in (dx * dx, dy * dy, dx * dy)
        )
        return (xx - yy + 2j * xy) / (xx + yy + 0.3)


@dataclass(frozen=True)
class Pattern:
    """Tones at some points around an origin."""

    points: Points
    tones: Floats  # (points, 3)
    sees_edge: bool

    def misfits(self, surface: Surface, at: Points, angles: NDArray) -> Floats:
        turns = np.exp(1j * angles).astype(np.complex64)
        points = turns[:, None] * self.points
        points += at.astype(np.complex64)[:, None]
        off = surface.tones_at(points, self.sees_edge)
        off -= self.tones
        shade = np.ones(len(self.points), np.float32) @ off / len(self.points)
        squares = np.einsum("ijk,ijk->i", off, off) / self.tones.size
        return squares - (1 - SHADE_WEIGHT) / 3 * np.einsum("ik,ik->i", shade, shade)

    def best(self, surface: Surface, at: Points, angles: NDArray) -> Spot:
        misfits = self.misfits(surface, at, angles)
        best = misfits.argmin()
        return Spot(complex(at[best]), float(angles[best]), float(misfits[best]))

    def settled(
        self, surface: Surface, spot: Spot, steps: tuple[float, ...], tries: int, rng: Generator
    ) -> Spot:
        """The best fit nearby, by random steps of these lengths in pixels."""
        radius = max(float(np.abs(self.points).max()), 30)
        for step in steps:
            moves = step * rng.standard_normal((3, tries))
            moves[:, 0] = 0
            at = spot.at + moves[0] + 1j * moves[1]
            spot = self.best(surface, at, spot.angle + moves[2] / radius)
        return spot


def pose_of(part: Mask, turns: bool) -> Spot:
    """A part's centre and, if parts lie at any angle, the way that its heavier end points."""
    step = max(1, round(math.sqrt(part.size) / 160))
    points = step * points_of(part[::step, ::step])
    if not points.size:
        return Spot(complex(*part.shape[::-1]) / 2, 0)
    centre = points.mean()
    if not turns:
        return Spot(complex(centre), 0)
    axis = float(np.angle(((points - centre) ** 2).sum())) / 2
    along = ((points - centre) * np.exp(-1j * axis)).real
    return Spot(complex(centre), axis + math.pi * bool((along**3).sum() > 0))


def points_of(mask: Mask) -> Points:
    rows, columns = np.nonzero(mask)
    return (columns + 1j * rows).astype(np.complex64)


def some_of(pixels: NDArray, width: int, count: int, rng: Generator) -> Points:
    """Random points among these flat indexes."""
    rows, columns = np.divmod(pixels[rng.integers(len(pixels), size=count)], width)
    return (columns + 1j * rows).astype(np.complex64)
