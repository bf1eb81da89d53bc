"""The light, blur and noise of one photo, which every defect on it shares."""

import math
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..plumbing.images import Floats, Image, as_grey

BLUR_LIMITS = (0.45, 0.8)  # pixels; a photo with no sharp edge says little about its lens
MOST_NOISE = 3.0  # grey levels; more than this is the surface's texture
_EDGE_SPAN = 5  # pixels


class Optics:
    """Each value is found on first use, so that a recipe that needs none draws nothing for it."""

    def __init__(self, image: Image, rng: Generator) -> None:
        self._image, self._rng = image, rng

    @cached_property
    def light(self) -> tuple[float, float]:
        """The direction that the light travels in, as (x, y)."""
        heading = self._rng.uniform(0, 2 * math.pi)
        return math.cos(heading), math.sin(heading)

    @cached_property
    def blur(self) -> float:
        """A Gaussian's sigma: about a third of the pixels that the strongest edges take to rise."""
        step, edge = (
            percentile(np.abs(self._lines[span:] - self._lines[:-span]), 99.5)
            for span in (1, _EDGE_SPAN)
        )
        return float(np.clip(edge / max(step, 1) / 3, *BLUR_LIMITS))

    @cached_property
    def noise(self) -> float:
        """A standard deviation in grey levels."""
        return min(percentile(np.abs(np.diff(self._lines, 2)), 68) / math.sqrt(6), MOST_NOISE)

    @cached_property
    def _lines(self) -> Floats:
        """Some rows and columns of the photo, end to end."""
        grey = as_grey(self._image)
        return np.concatenate([grey[4::16].ravel(), grey.T[4::16].ravel()], dtype=np.float32)

    def blurred(self, field: Floats) -> Floats:
        return cv2.GaussianBlur(field, (5, 5), self.blur)

    def lit(self, depth: Floats) -> Floats:
        """How far each slope of a hollow faces the light, from -1 to 1."""
        across, down = (cv2.Sobel(depth, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
        return np.tanh(-self.light[0] * across - self.light[1] * down)

    def with_noise(self, image: Image, rng: Generator) -> Image:
        grain = self.noise * rng.standard_normal(image.shape[:2], np.float32)
        return as_pixels(image + per_channel(grain, image))


def shaded(image: Image, light: Floats) -> Image:
    """A shadow takes a share of the surface's brightness; a highlight also shows on black."""
    gloss = 70 * np.maximum(light, 0) ** 2
    return as_pixels(image * per_channel(1 + 0.7 * light, image) + per_channel(gloss, image))


def mixed(under: Image, over: Image, share: NDArray[np.floating]) -> Image:
    share = share.clip(0, 1).astype(np.float32, copy=False)
    return cv2.blendLinear(over, under, share, 1 - share)


def clouds(shape: tuple[int, ...], cells: int | tuple[int, int], rng: Generator) -> Floats:
    """Smooth noise with this many lumps down and across."""
    coarse = rng.standard_normal(cells if isinstance(cells, tuple) else (cells, cells), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def mottle(shape: tuple[int, ...], lump: float, rng: Generator) -> Floats:
    """Smooth noise whose lumps are this many pixels wide."""
    return clouds(shape, (int(shape[0] / lump) + 2, int(shape[1] / lump) + 2), rng)


def per_channel(field: Floats, image: NDArray) -> Floats:
    """In the image's shape. Copying is far quicker than broadcasting."""
    copies = image.size // field.size
    return (field if copies == 1 else cv2.merge([field] * copies)).reshape(image.shape)


def as_pixels(values: NDArray) -> Image:
    return cv2.convertScaleAbs(np.maximum(values, 0))


def percentile(values: NDArray, percent: float) -> float:
    """Without interpolation, which takes NumPy longer than the search on a few values."""
    rank = int(percent / 100 * values.size)
    return float(np.partition(values, rank, axis=None)[rank])
