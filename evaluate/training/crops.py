"""A training batch: crops around synthetic and real defects, and crops of good photos."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Generator, Tensor

from synth.dataset.schema import Variation
from synth.dataset.variation import drift

from . import augment
from .augment import COVER_STRIDE
from .bank import Bank
from .lessons import Lessons


class Counts(NamedTuple):
    """Crops of each sort, in the batch's order. Synthetic and good ones are for each hand."""

    synthetic: int
    real: int
    good: int


def draw_crops(
    lessons: Lessons, counts: Counts, side: int, variation: Variation, rng: Generator
) -> tuple[Tensor, Tensor]:
    """The images, and (N, 3, h, w) shares of each cell: defect, part, and part known at all."""
    roomy = 8 * math.ceil(side * math.sqrt(2) / 8)  # so that a turned crop has no empty corners
    turns = variation.turns_freely and min(lessons.size) >= roomy
    shape = augment.crop_shape(lessons.size, roomy if turns else side)
    cells = shape[0] // COVER_STRIDE, shape[1] // COVER_STRIDE
    images, covers = [], []

    def cut(bank: Bank, picks: Tensor, aim: Tensor, *cover: Tensor) -> None:
        corners = augment.corners_near(aim, shape, rng, reach=0.4 if turns else 2 / 3)
        images.append(bank.crops(picks, corners * COVER_STRIDE, shape))
        covers.append(augment.crop(torch.cat(cover, 1), corners, cells))

    if counts.synthetic:
        picks = lessons.pick_synthetic(counts.synthetic, rng)
        defect, part = lessons.defects[picks], lessons.parts[lessons.twins[picks]]
        known = torch.full_like(part, 255) * lessons.knows_part[picks]
        cut(lessons.synthetic, picks, defect, defect, part, known)
    if counts.real and lessons.real:
        photos, marks = lessons.real
        picks = torch.randint(len(photos), (counts.real,), generator=rng, device=rng.device)
        defect = marks[picks]
        cut(photos, picks, defect, defect, defect * 0, defect * 0)
    picks = lessons.pick_good(counts.good, rng)
    part = lessons.parts[picks]
    aim = part.clone()
    aim[::3] = 1  # some come from anywhere in the frame
    cut(lessons.good, picks, aim, part * 0, part, torch.full_like(part, 255))

    mirrored = augment.flip([torch.cat(images), torch.cat(covers)], rng)
    pixels, cover = (own.permute(0, 2, 3, 1).contiguous().cpu().numpy() for own in mirrored)
    seed = torch.randint(2**31, (1,), generator=rng, device=rng.device).tolist()
    changes = np.random.default_rng(seed)
    if turns:
        pixels, cover = augment.turned(pixels, cover, side, changes)
    pixels = np.stack([drift(own, variation, changes) for own in pixels])
    return _on(rng.device, pixels), _on(rng.device, cover) / 255


def _on(device: torch.device, items: np.ndarray) -> Tensor:
    return torch.from_numpy(items).to(device).permute(0, 3, 1, 2).float()
