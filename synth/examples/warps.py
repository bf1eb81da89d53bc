"""The random changes of shape that turn one real defect into many."""

import cmath
import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from ..defects.optics import clouds
from ..plumbing.images import Floats
from .donors import Donor, Layers, layers_of
from .matching import Points, Spot

LEAST_SCALE, MOST_SCALE = 0.6, 2.5
MOST_STRETCH = 1.6
SHORTEST = 3.0  # pixels
BEND = 0.07  # of its length
PIECE_SHARE = 0.2
PIECES_FROM = 12  # pixels long


@dataclass(frozen=True)
class Warp:
    """Points go from the donor's centre to the spot as a·z + b·z̄, which is any linear map."""

    a: complex
    b: complex
    freedom: float

    @classmethod
    def draw(cls, donor: Donor, freedom: float, room: float, rng: Generator) -> "Warp":
        """With no freedom the defect is at most mirrored. `room` is the part's width."""
        # What is large already mostly shrinks, and a speck mostly grows.
        extent = math.sqrt(donor.size.real * donor.size.imag)
        high = min(MOST_SCALE, max(0.6 * room / extent, 1.1))
        low = min(max(LEAST_SCALE, SHORTEST / extent), 1)
        scale = math.exp(freedom * rng.uniform(math.log(low), math.log(high)))
        stretch = MOST_STRETCH ** (freedom * rng.uniform(-1, 1))
        along, across = scale * stretch, max(scale / stretch, min(1.5 / donor.size.imag, 1))
        a, b = (along + across) / 2, (along - across) / 2 * cmath.exp(2j * donor.axis)
        return cls(a, b, freedom)

    def mirrored(self, axis: float) -> "Warp":
        flip = cmath.exp(2j * axis)
        return Warp(flip * self.b.conjugate(), flip * self.a.conjugate(), self.freedom)

    @property
    def scale(self) -> float:
        return math.sqrt(abs(abs(self.a) ** 2 - abs(self.b) ** 2))

    def __call__(self, points: Points) -> Points:
        return (self.a * points + self.b * points.conj()).astype(np.complex64)

    def undone(self, points: np.ndarray) -> Points:
        area = abs(self.a) ** 2 - abs(self.b) ** 2
        return (self.a.conjugate() / area) * points - (self.b / area) * points.conj()


@dataclass(frozen=True)
class Fall:
    """How a donor falls in a window of the frame. Many fail on their cover alone."""

    window: tuple[slice, slice]
    own: Layers  # the donor's
    where: Floats  # in those, for each pixel of the window
    scale: float

    def cover(self) -> Floats:
        is_inside = cv2.inRange(self.where, (-1, -1), self.own.cover.shape[::-1]) > 0
        return self._moved(self.own.cover) * is_inside

    def tones(self) -> tuple[Floats, Floats]:
        """The clean ones, and their change."""
        # Shrinking sharpens by itself, and the cubic method is several times slower.
        is_sharp = self.scale > 0.8 and math.prod(self.where.shape[:2]) < 100**2
        method = cv2.INTER_CUBIC if is_sharp else cv2.INTER_LINEAR
        return self._moved(self.own.clean), self._moved(self.own.change, method)

    def opacity(self) -> Floats:
        return self._moved(self.own.opacity)

    def _moved(self, layer: Floats, method: int = cv2.INTER_LINEAR) -> Floats:
        if self.scale < 0.7:
            layer = cv2.GaussianBlur(layer, (0, 0), 0.35 / self.scale)
        return cv2.remap(layer, self.where, None, method, None, cv2.BORDER_REPLICATE)


def warped(
    donor: Donor, warp: Warp, spot: Spot, frame: tuple[int, ...], rng: Generator
) -> Fall | None:
    """None if it falls outside the frame."""
    turn = cmath.exp(1j * spot.angle)
    bend = min(BEND * warp.freedom * donor.size.real, 1 + 0.4 * donor.size.imag, 8) * rng.random()
    reach = spot.at + turn * warp(donor.hull)
    margin = 3 + (1 + 1.5 * bend) * warp.scale
    rows, columns = (
        slice(max(int(ends.min() - margin), 0), min(int(ends.max() + margin) + 1, side))
        for ends, side in zip((reach.imag, reach.real), frame, strict=False)
    )
    if min(rows.stop - rows.start, columns.stop - columns.start) < 3:
        return None
    y, x = (np.arange(span.start, span.stop, dtype=np.float32) for span in (rows, columns))
    down, across = (warp.undone(z / turn) for z in (1j * (y - spot.at.imag), x - spot.at.real))
    source = (down + donor.centre).astype(np.complex64)[:, None] + across.astype(np.complex64)
    where = source.view(np.float32).reshape(*source.shape, 2)
    where += bend * cv2.merge([clouds(source.shape, 3, rng) for _ in "xy"])
    return Fall((rows, columns), layers_of(donor), where, warp.scale)


def piece_of(cover: Floats, donor: Donor, warp: Warp, rng: Generator) -> Floats:
    """Often the whole mask, and else a rounded piece of it."""
    length = donor.size.real * warp.scale
    if rng.random() > PIECE_SHARE or length < PIECES_FROM:
        return cover
    inside = np.flatnonzero(cover > 0.5)
    if not inside.size:
        return cover
    row, column = divmod(int(rng.choice(inside)), cover.shape[1])
    y, x = (np.arange(side, dtype=np.float32) for side in cover.shape)
    distance = np.hypot((y - row)[:, None], x - column) * (1 + 0.2 * clouds(cover.shape, 5, rng))
    return cover * (distance < length * rng.uniform(0.25, 0.6))
