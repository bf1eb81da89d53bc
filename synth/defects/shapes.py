"""The outlines of defects. Each shape fills a width × height box, before it is turned."""

import math
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..plumbing.images import Image, Mask
from ..recipe.schema import Shape

_SUBPIXEL_BITS = 4


class Canvas:
    """Draws in the shape's own coordinates: -1 to 1 across its width and its height."""

    def __init__(self, width: float, height: float, angle: float, scale: float) -> None:
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        self.axes = np.array([[cos * width, sin * width], [-sin * height, cos * height]]) / 2
        self.centre = np.ceil(np.abs(self.axes).sum(axis=0) + 2 * scale)
        columns, rows = (2 * self.centre + 1).astype(int)
        self.pixels: Image = np.zeros((rows, columns), np.uint8)
        self.width, self.height, self.scale = width, height, scale

    def fill(self, points: NDArray) -> None:
        # fillPoly paints the outline's own pixels too, which adds half a pixel on each side.
        shrink = np.maximum(1 - 1 / np.array([self.width, self.height]), 0)
        cv2.fillPoly(self.pixels, [self._placed(points * shrink)], 1, shift=_SUBPIXEL_BITS)

    def stroke(self, points: NDArray, thickness: float) -> None:
        pen = max(1, round(thickness * self.scale))
        cv2.polylines(self.pixels, [self._placed(points)], False, 1, pen, shift=_SUBPIXEL_BITS)

    def _placed(self, points: NDArray) -> NDArray[np.int32]:
        return ((points @ self.axes + self.centre) * 2**_SUBPIXEL_BITS).round().astype(np.int32)


_TURN = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_CIRCLE = np.stack([np.cos(_TURN), np.sin(_TURN)], axis=1)


def rectangle(canvas: Canvas, rng: Generator) -> None:
    canvas.fill(np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]))


def ellipse(canvas: Canvas, rng: Generator) -> None:
    canvas.fill(_CIRCLE)


def line(canvas: Canvas, rng: Generator) -> None:
    canvas.stroke(_lengthwise(canvas, np.array([[-1, 0], [1, 0]])), rng.uniform(1, 3))


def blob(canvas: Canvas, rng: Generator) -> None:
    orders = np.arange(2, 9)[:, None]
    waves = rng.normal(0, 0.45, (7, 1)) / orders * np.cos(orders * _TURN + 7 * rng.random((7, 1)))
    radius = np.exp(waves.sum(axis=0))
    canvas.fill(_CIRCLE * (radius / radius.max())[:, None])


def perlin(canvas: Canvas, rng: Generator) -> None:
    """Thresholded gradient noise, as in DRAEM, inside an ellipse."""
    ellipse(canvas, rng)
    rows, columns = canvas.pixels.shape
    cells_down, cells_across = rng.integers(2, 6, 2)
    slopes = np.exp(2j * np.pi * rng.random((cells_down + 1, cells_across + 1)))
    down, down_ramp = _lattice(rows, cells_down)
    across, across_ramp = _lattice(columns, cells_across)
    noise = down_ramp @ slopes.real @ across.T + down @ slopes.imag @ across_ramp.T
    canvas.pixels &= noise > rng.uniform(-0.05, 0.15)


def scratch(canvas: Canvas, rng: Generator) -> None:
    """One curved stroke, or a few side by side."""
    along = np.linspace(-1, 1, 16)
    bend = rng.uniform(-0.5, 0.5, 2)
    curve = np.stack([along, bend[0] * along**2 + bend[1] * along**3], axis=1)
    thickness = rng.uniform(0.6, 2)
    canvas.stroke(_lengthwise(canvas, curve), thickness)
    for _ in range(rng.choice([0, 0, 2, 5])):
        beside = curve * rng.uniform(0.4, 0.9) + (0, rng.uniform(-0.8, 0.8))
        canvas.stroke(_lengthwise(canvas, beside), thickness * 0.7)


def crack(canvas: Canvas, rng: Generator) -> None:
    """A jagged trunk with thinner branches."""

    def wander(start: NDArray, heading: float, steps: int) -> NDArray:
        headings = heading + rng.normal(0, 0.7, steps)
        moves = np.stack([np.cos(headings), 1.5 * np.sin(headings)], axis=1) * 0.18
        return np.vstack([start, start + moves.cumsum(axis=0)]).clip(-1, 1)

    trunk, thickness = wander(np.array([-1.0, 0]), 0, 14), rng.uniform(0.8, 2.2)
    canvas.stroke(_lengthwise(canvas, trunk), thickness)
    for _ in range(rng.integers(1, 4)):
        branch = wander(trunk[rng.integers(2, 12)], rng.choice([-0.9, 0.9]), 4)
        canvas.stroke(_lengthwise(canvas, branch), thickness / 2)


def pits(canvas: Canvas, rng: Generator) -> None:
    roundness = min(canvas.width, canvas.height) / np.array([canvas.width, canvas.height])
    for _ in range(rng.integers(2, 8)):
        canvas.fill(_CIRCLE[::4] * roundness * rng.uniform(0.1, 0.3) + rng.uniform(-0.7, 0.7, 2))


SHAPES: dict[Shape, Callable[[Canvas, Generator], None]] = {
    "rectangle": rectangle,
    "ellipse": ellipse,
    "line": line,
    "blob": blob,
    "perlin": perlin,
    "scratch": scratch,
    "crack": crack,
    "pits": pits,
}


def draw_shape(
    shape: Shape, width: float, height: float, angle: float, scale: float, rng: Generator
) -> Mask:
    """A stencil with odd sides, so that it has a centre pixel."""
    canvas = Canvas(width, height, angle, scale)
    SHAPES[shape](canvas, rng)
    return canvas.pixels.view(bool)


def _lengthwise(canvas: Canvas, points: NDArray) -> NDArray:
    return points if canvas.width >= canvas.height else points[:, ::-1]


def _lattice(pixels: int, cells: int) -> tuple[NDArray, NDArray]:
    """Each lattice line's weight at each pixel, and that weight times the distance to it."""
    offset = np.linspace(0, cells, pixels)[:, None] - np.arange(cells + 1)
    near = (1 - np.abs(offset)).clip(0)
    weight = near * near * (3 - 2 * near)
    return weight, weight * offset
