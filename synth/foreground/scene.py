"""One photo, prepared for telling the part from what lies behind it."""

from functools import cache, lru_cache

import cv2
import numpy as np

from ..plumbing.images import Floats, Image, Mask, as_rgb, resize, working_shape

SIZE = 256  # every length in this package is in pixels at this size
MARGIN = 0.02  # of the frame's side
BINS = 64  # per colour axis


class Scene:
    def __init__(self, small: Image, backdrop: Floats | None = None) -> None:
        """`small` is from `in_lab`.

        `backdrop` is its colour in one corner, for when it may hold little of the margin.
        """
        self.lab = small
        self.shape = self.lab.shape[:2]
        self.margin = _margin(self.shape)
        lab = self.lab.astype(np.float32)
        fine = cv2.GaussianBlur(lab, (5, 5), 0.7)

        # Colour relative to the backdrop, so that exposure and graded light drop out.
        self.residual: Floats = fine - _smooth_backdrop(lab, backdrop)  # (H, W, 3)
        self.contrast = magnitude(self.residual)
        # Bins widen with distance: small differences matter only close to the backdrop.
        steps = np.copysign(2 * np.sqrt(np.abs(self.residual) + 4) - 4, self.residual)
        bins = (steps + (BINS / 2 + 0.5)).astype(np.int32)
        self.colours = (bins[..., 0] * BINS + bins[..., 1]) * BINS + bins[..., 2]

        self.gradient = _gradient(fine)
        # Blur weakens an outline, but hardly changes the soft ramp of a shadow or of glare.
        self.crispness = self.gradient - _gradient(cv2.GaussianBlur(lab, (13, 13), 2.5))


def in_lab(image: Image) -> Image:
    small = resize(image, working_shape(image.shape, SIZE))
    return cv2.cvtColor(as_rgb(small), cv2.COLOR_RGB2Lab)


def magnitude(vectors: Floats) -> Floats:
    return np.sqrt(cv2.transform(vectors * vectors, np.ones((1, 3))))


def _gradient(lab: Floats) -> Floats:
    across, down = (magnitude(cv2.Sobel(lab, -1, x, 1 - x, scale=1 / 8)) for x in (1, 0))
    return np.sqrt(across * across + down * down)


@cache
def _margin(shape: tuple[int, int]) -> Mask:
    band = np.ones(shape, bool)
    rows, columns = (max(2, round(MARGIN * side)) for side in shape)
    band[rows:-rows, columns:-columns] = False
    return band


@lru_cache(maxsize=1)
def _bowl_terms(shape: tuple[int, int]) -> Floats:
    y, x = np.linspace(-1, 1, shape[0])[:, None], np.linspace(-1, 1, shape[1])
    terms = np.broadcast_arrays(1, x, y, x * y, x * x, y * y)
    return np.stack(terms, -1, dtype=np.float32).reshape(-1, len(terms))


def _smooth_backdrop(lab: Floats, start: Floats | None) -> Floats:
    """Fit a shallow bowl to the margin, ignoring whatever reaches into it."""
    terms, picked = _bowl_terms(lab.shape[:2]), np.flatnonzero(_margin(lab.shape[:2]))[::3]
    known, values = terms[picked], lab.reshape(-1, 3)[picked]
    least_share = 0.35 if start is None else 0.12  # of the margin, that shows the backdrop
    if start is None:
        # Not the median: on a chequered backdrop it would flip between the two tones.
        start = values[np.argsort(values[:, 0], kind="stable")[len(values) * 3 // 5]]
    error = values - start
    # The margin says little about the centre, so curvature is held back.
    ridge = np.diag([1e-6, 1e-3, 1e-3, 1e-2, 1e-2, 1e-2])
    for _ in range(6):
        distance = np.linalg.norm(error, axis=1)
        weight = 1 / (1 + (distance / (2 * np.quantile(distance, least_share) + 1)) ** 2) ** 2
        weighted = known.T * (weight / weight.sum())
        fit = np.linalg.solve(weighted @ known + ridge, weighted @ values).astype(np.float32)
        error = values - known @ fit
    return (terms @ fit).reshape(lab.shape)
