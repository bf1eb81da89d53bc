"""Augmentation of whole batches, on their device."""

import numpy as np
import torch
from torch import Generator, Tensor

from synth.dataset.schema import Variation
from synth.dataset.variation import drift

from ..inspection.inputs import Size

COVER_STRIDE = 4  # masks are kept as the share of each cell of this size that they cover


def crop_shape(shape: Size, side: int) -> Size:
    rows, columns = (min(side, length // 8 * 8) for length in shape)
    return rows, columns


def corners_near(cover: Tensor, crop: Size, rng: Generator) -> Tensor:
    """(N, 2) crop corners, in cells, that each take in a random covered cell."""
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
        offset = (cells * (1 / 6 + 2 / 3 * uniform((count,), rng))).long()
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


def transpose(batches: list[Tensor], rng: Generator) -> list[Tensor]:
    """With `flip`, this gives square items every quarter turn."""
    chosen = uniform((len(batches[0]), 1, 1, 1), rng) < 0.5
    return [torch.where(chosen, batch.mT, batch) for batch in batches]


def drifted(crops: Tensor, variation: Variation, rng: Generator) -> Tensor:
    """Crops of bytes under other light, focus and compression, as floats."""
    seed = torch.randint(2**31, (), generator=rng, device=rng.device)
    own = np.random.default_rng(int(seed))
    images = crops.permute(0, 2, 3, 1).contiguous().cpu().numpy()
    changed = np.stack([drift(image, variation, own) for image in images])
    return torch.from_numpy(changed).to(crops.device).permute(0, 3, 1, 2).float()


def relight(images: Tensor, rng: Generator, strength: float = 0.1) -> Tensor:
    gain, offset = strength * (2 * uniform((2, len(images), 1, 1, 1), rng) - 1)
    return torch.addcmul(50 * offset, images, 1 + gain)


def uniform(shape: tuple[int, ...], rng: Generator) -> Tensor:
    return torch.rand(shape, generator=rng, device=rng.device)
