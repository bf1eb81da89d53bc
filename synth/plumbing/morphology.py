"""OpenCV's morphology, for boolean masks."""

from collections.abc import Iterable, Sequence
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from .images import Mask


@cache
def disk(width: int) -> NDArray[np.uint8]:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width | 1, width | 1))


def square(width: int) -> NDArray[np.uint8]:
    return np.ones((width | 1, width | 1), np.uint8)


def boxes(shape: tuple[int, ...], fractions: Iterable[Sequence[float]]) -> Mask:
    """Boxes given as (left, top, right, bottom) fractions of the frame."""
    mask = np.zeros(shape[:2], bool)
    for box in fractions:
        left, top, right, bottom = (round(edge * shape[1 - n % 2]) for n, edge in enumerate(box))
        mask[top:bottom, left:right] = True
    return mask


def dilate(mask: Mask, kernel: NDArray) -> Mask:
    return cv2.dilate(mask.view(np.uint8), kernel).view(bool)


def erode(mask: Mask, kernel: NDArray) -> Mask:
    return cv2.erode(mask.view(np.uint8), kernel).view(bool)


def closed(mask: Mask, kernel: NDArray) -> Mask:
    return erode(dilate(mask, kernel), kernel)


def opened(mask: Mask, kernel: NDArray) -> Mask:
    return dilate(erode(mask, kernel), kernel)


class Regions:
    """The connected regions of a mask. Region 0 is everything else."""

    def __init__(self, mask: Mask) -> None:
        count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
        self.labels = labels.astype(np.intp)  # or NumPy converts them at each use
        self.areas: NDArray = np.bincount(self.labels.ravel(), minlength=count)

    def overlap(self, other: Mask) -> NDArray:
        """How many of each region's pixels lie in another mask."""
        return np.bincount(self.labels[other], minlength=len(self.areas))

    def select(self, chosen: NDArray) -> Mask:
        return np.concatenate([[False], chosen[1:]]).take(self.labels)


def around(mask: Mask, margin: int) -> tuple[slice, slice]:
    """The mask's bounding box and a margin, within the frame."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return (
        slice(max(y - margin, 0), min(y + height + margin, mask.shape[0])),
        slice(max(x - margin, 0), min(x + width + margin, mask.shape[1])),
    )
