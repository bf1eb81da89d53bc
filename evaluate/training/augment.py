"""Augmentation of whole batches."""

from collections.abc import Iterator

import cv2
import numpy as np
import torch
from torch import Generator, Tensor

from synth.plumbing.images import Image

from ..inspection.inputs import Size

COVER_STRIDE = 4  # masks are kept as the share of each cell of this size that they cover


def crop_shape(shape: Size, side: int) -> Size:
    rows, columns = (min(side, length // 8 * 8) for length in shape)
    return rows, columns


def corners_near(cover: Tensor, crop: Size, rng: Generator, reach: float = 2 / 3) -> Tensor:
    """(N, 2) crop corners, in cells, that each have a random covered cell in this middle share."""
    count, _, rows, columns = cover.shape
    totals = ((cover.flatten(1) > 0) + 1e-9).cumsum(1)
    draws = uniform((count, 1), rng) * totals[:, -1:]
    cell = torch.searchsorted(totals, draws)[:, 0].clamp(max=rows * columns - 1)
    corners = []
    for centre, length, side in (
        (cell // columns, rows, crop[0]),
        (cell % columns, columns, crop[1]),
    ):
        cells = side // COVER_STRIDE
        offset = (cells * (0.5 + reach * (uniform((count,), rng) - 0.5))).long()
        corners.append((centre - offset).clamp(0, length - cells))
    return torch.stack(corners, dim=1)


def crop(batch: Tensor, corners: Tensor, shape: Size, items: Tensor | None = None) -> Tensor:
    """One crop from each of these items, or by default from each in turn."""
    items = torch.arange(len(batch), device=batch.device) if items is None else items
    windows = batch.unfold(2, shape[0], 1).unfold(3, shape[1], 1)
    return windows[items, :, corners[:, 0], corners[:, 1]]


def flip(batches: list[Tensor], rng: Generator) -> list[Tensor]:
    """Mirror each item at random, and alike in every batch."""
    for axis in (2, 3):
        chosen = uniform((len(batches[0]), 1, 1, 1), rng) < 0.5
        batches = [torch.where(chosen, batch.flip(axis), batch) for batch in batches]
    return batches


def turned(crops: Image, covers: Image, side: int, rng: np.random.Generator) -> tuple[Image, Image]:
    """The middles of (N, H, W, C) square crops and of their covers, each pair at a random angle."""

    def turn(items: Image, side: int, method: int) -> Iterator[Image]:
        middle = (items.shape[1] - 1) / 2
        for item, angle in zip(items, angles, strict=True):
            pose = cv2.getRotationMatrix2D((middle, middle), angle, 1)
            pose[:, 2] -= (items.shape[1] - side) / 2
            yield cv2.warpAffine(item, pose, (side, side), None, method, cv2.BORDER_REPLICATE)

    angles = rng.uniform(0, 360, len(crops))
    return (
        np.stack(list(turn(crops, side, cv2.INTER_CUBIC))),
        np.stack(list(turn(covers, side // COVER_STRIDE, cv2.INTER_LINEAR))),
    )


def relight(images: Tensor, rng: Generator, strength: float = 0.1) -> Tensor:
    gain, offset = strength * (2 * uniform((2, len(images), 1, 1, 1), rng) - 1)
    return torch.addcmul(50 * offset, images, 1 + gain)


def uniform(shape: tuple[int, ...], rng: Generator) -> Tensor:
    return torch.rand(shape, generator=rng, device=rng.device)
