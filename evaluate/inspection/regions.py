"""Where on a defective photo its defects lie."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from synth.plumbing.images import Floats, Mask

from .inputs import Size

EDGE = 0.6  # a defect ends where the map has fallen to this share of its peak's height


@dataclass(frozen=True)
class Region:
    """One defect, in the photo's own pixels."""

    x: int
    y: int
    width: int
    height: int
    area: int
    score: float  # the map's peak inside it
    outline: NDArray[np.int32] = field(repr=False, compare=False)  # (N, 2): x and y


def find_regions(values: Floats, heat_range: tuple[float, float], size: Size) -> list[Region]:
    """The highest peak, and each other that good parts' maps seldom reach. The worst is first."""
    usual = min(heat_range[0], float(values.max()))
    seldom = min(sum(heat_range) / 2, float(values.max()))
    # A map is blurred, so at any one level a strong defect would look larger than a weak one.
    hills, _, peaks = _pieces(values, values >= usual + EDGE * (seldom - usual))
    edges = np.where(peaks >= seldom, usual + EDGE * (peaks - usual), np.inf)
    labels, boxes, peaks = _pieces(values, values >= edges[hills])
    scale = np.divide(size, values.shape)[::-1]
    return [
        _region(labels, number, boxes[number], float(peaks[number]), scale)
        for number in np.argsort(-peaks, kind="stable")
        if peaks[number] >= seldom
    ]


def _pieces(values: Floats, inside: Mask) -> tuple[NDArray, NDArray, Floats]:
    """Each pixel's piece, and each piece's box and peak. Piece 0 is the outside."""
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(inside.view(np.uint8))
    peaks = np.full(count, -np.inf, np.float32)
    np.maximum.at(peaks, labels[inside], values[inside])
    return labels, boxes, peaks


def _region(labels: NDArray, number: int, box: NDArray, peak: float, scale: NDArray) -> Region:
    left, top, width, height, area = box.tolist()
    own = (labels[top : top + height, left : left + width] == number).view(np.uint8)
    (contour,), _ = cv2.findContours(own, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = ((contour[:, 0] + (left + 0.5, top + 0.5)) * scale).astype(np.int32)
    x, y = (int(value) for value in scale * (left, top))
    right, bottom = (round(value) for value in scale * (left + width, top + height))
    width, height = max(right - x, 1), max(bottom - y, 1)
    area = min(max(round(area * scale.prod()), 1), width * height)
    return Region(x, y, width, height, area, peak, outline)
