"""The outlines of defects. Each shape fills a width × height box, before it is turned."""

import math
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..plumbing.images import Floats, Image, Mask, mask_as_image
from ..recipe.kinds import Shape
from .optics import clouds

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

    def taper(self, points: NDArray, thickness: NDArray) -> None:
        """A stroke along the shape's length, with a thickness at each point."""
        path = _lengthwise(self, points) @ self.axes + self.centre
        steps = np.diff(path, axis=0)
        normals = np.vstack([steps[:1], steps])[:, ::-1] * (1, -1)
        reach = np.maximum(thickness * self.scale - 1, 0) / 2  # fillPoly adds the last pixel
        sideways = normals * (reach / (np.hypot(*normals.T) + 1e-9))[:, None]
        outline = np.vstack([path + sideways, (path - sideways)[::-1]]) * 2**_SUBPIXEL_BITS
        cv2.fillPoly(self.pixels, [outline.round().astype(np.int32)], 1, shift=_SUBPIXEL_BITS)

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


def shard(canvas: Canvas, rng: Generator) -> None:
    """A few nearly straight sides, as brittle material breaks."""
    corners = int(rng.integers(3, 7))
    turns = (np.arange(corners + 1) + rng.uniform(-0.3, 0.3, corners + 1)) / corners
    ring = np.exp(2j * np.pi * turns[:-1]) * rng.uniform(0.7, 1, corners)
    sides = np.interp(np.arange(0, corners, 0.2), np.arange(corners), ring, period=corners)
    points = np.stack([sides.real, sides.imag], axis=1)
    canvas.fill((points + rng.normal(0, rng.uniform(0.005, 0.04), points.shape)).clip(-1, 1))


def ragged(canvas: Canvas, rng: Generator) -> None:
    """A blot with bays and islands at every scale, as corrosion and flaking leave."""
    ellipse(canvas, rng)
    side = 64
    middle = cv2.resize(canvas.pixels * np.uint8(255), (side, side), interpolation=cv2.INTER_LINEAR)
    noise = sum(clouds(middle.shape, cells, rng) / cells**0.6 for cells in (5, 11, 24))
    height = cv2.blur(middle, (21, 21)) / np.float32(255) + rng.uniform(0.3, 0.6) * noise
    canvas.pixels &= cv2.resize(height, canvas.pixels.shape[::-1]) > 0.72


_ALONG = np.linspace(-1, 1, 32)
_SPINDLE = 1 - _ALONG**2


def _arc(rng: Generator) -> NDArray:
    bend = rng.uniform(-0.5, 0.5, 2)
    return np.stack([_ALONG, bend[0] * _ALONG**2 + bend[1] * _ALONG**3], axis=1)


def _pressure(rng: Generator) -> NDArray:
    """A thickness around 1 that swells and thins along a stroke, and runs out at its ends."""
    swell = np.interp(_ALONG, np.linspace(-1, 1, 9), rng.normal(0, 0.35, 9))
    return np.exp(swell) * _SPINDLE**0.4


def hairline(canvas: Canvas, rng: Generator) -> None:
    """One fine scratch, which may skip."""
    points, thickness = _arc(rng), rng.uniform(0.6, 1.8) * _pressure(rng)
    gap = int(rng.integers(4, 60))  # past the end, there is none
    for piece in (np.s_[:gap], np.s_[gap + 1 :]):
        if len(points[piece]) > 1:
            canvas.taper(points[piece], thickness[piece])


def scuff(canvas: Canvas, rng: Generator) -> None:
    """A bundle of fine lines that follow one sweep."""
    sweep = _arc(rng) * (1, 0.6)
    for _ in range(rng.integers(4, 12)):
        length, tilt = rng.uniform(0.3, 0.9), rng.normal(0, 0.06)
        along = _ALONG[::3] * length + rng.uniform(length - 1, 1 - length)
        across = np.interp(along, *sweep.T) + tilt * along + rng.uniform(-0.7, 0.7)
        thickness = rng.uniform(0.5, 1.3) * _SPINDLE[::3] ** 0.5
        canvas.taper(np.stack([along, across.clip(-1, 1)], axis=1), thickness)


def fissure(canvas: Canvas, rng: Generator) -> None:
    """A crack that kinks as it runs, narrows to its tips, and may fork."""
    roughness, thickness = rng.uniform(0.01, 0.14), rng.uniform(0.7, 2) * _pressure(rng)
    kinks = np.interp(_ALONG, np.linspace(-1, 1, 5), rng.uniform(-0.4, 0.4, 5))
    trunk = np.stack([_ALONG, kinks + rng.normal(0, roughness, 32).cumsum()], axis=1).clip(-1, 1)
    canvas.taper(trunk, thickness)
    for start in rng.integers(4, 24, rng.choice([0, 0, 1, 2])):
        branch = trunk[start : start + rng.integers(5, 14)].copy()
        branch[1:, 1] += rng.normal(rng.choice([-0.1, 0.1]), roughness, len(branch) - 1).cumsum()
        canvas.taper(branch.clip(-1, 1), thickness[start] * np.linspace(0.8, 0.2, len(branch)))


def streak(canvas: Canvas, rng: Generator) -> None:
    """A bold, nearly straight stroke."""
    thickness = rng.uniform(1.5, 4.5) * _pressure(rng) ** 0.7 * rng.uniform(0.85, 1.15, 32)
    canvas.taper(_arc(rng) * (0.97, 0.5), thickness)


SHAPES: dict[Shape, Callable[[Canvas, Generator], None]] = {
    "rectangle": rectangle,
    "ellipse": ellipse,
    "line": line,
    "blob": blob,
    "perlin": perlin,
    "scratch": scratch,
    "crack": crack,
    "pits": pits,
    "shard": shard,
    "ragged": ragged,
    "hairline": hairline,
    "scuff": scuff,
    "fissure": fissure,
    "streak": streak,
}


def draw_shape(
    shape: Shape, width: float, height: float, angle: float, scale: float, rng: Generator
) -> Mask:
    """A stencil with odd sides, so that it has a centre pixel."""
    canvas = Canvas(width, height, angle, scale)
    SHAPES[shape](canvas, rng)
    return canvas.pixels.view(bool)


def draw_cover(
    shape: Shape, width: float, height: float, angle: float, scale: float, rng: Generator
) -> Floats:
    """The share of each pixel that the shape covers, with odd sides and room for a blur."""
    finer = 4 if max(width, height) < 64 else 2
    fine = draw_shape(shape, width * finer, height * finer, angle, scale * finer, rng)
    rows, columns = ((side // finer + 3) | 1 for side in fine.shape)
    top, left = (rows * finer - fine.shape[0]) // 2, (columns * finer - fine.shape[1]) // 2
    padded = np.zeros((rows * finer, columns * finer), np.uint8)
    padded[top : top + fine.shape[0], left : left + fine.shape[1]] = mask_as_image(fine)
    return cv2.resize(padded, (columns, rows), interpolation=cv2.INTER_AREA) / np.float32(255)


def _lengthwise(canvas: Canvas, points: NDArray) -> NDArray:
    return points if canvas.width >= canvas.height else points[:, ::-1]


def _lattice(pixels: int, cells: int) -> tuple[NDArray, NDArray]:
    """Each lattice line's weight at each pixel, and that weight times the distance to it."""
    offset = np.linspace(0, cells, pixels)[:, None] - np.arange(cells + 1)
    near = (1 - np.abs(offset)).clip(0)
    weight = near * near * (3 - 2 * near)
    return weight, weight * offset
