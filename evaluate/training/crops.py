"""A training batch: crops around synthetic and real defects, and crops of good photos."""

from typing import NamedTuple

import torch
from torch import Generator, Tensor

from synth.dataset.schema import Variation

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
    shape = augment.crop_shape(lessons.size, side)
    cells = shape[0] // COVER_STRIDE, shape[1] // COVER_STRIDE
    images, covers = [], []

    def cut(bank: Bank, picks: Tensor, aim: Tensor, *cover: Tensor) -> None:
        corners = augment.corners_near(aim, shape, rng)
        images.append(bank.crops(picks, corners * COVER_STRIDE, shape))
        covers.append(augment.crop(torch.cat(cover, 1), corners, cells))

    if counts.synthetic:
        picks = lessons.pick_synthetic(counts.synthetic, rng)
        defect, part = lessons.defects[picks], lessons.parts[lessons.twins[picks]]
        cut(lessons.synthetic, picks, defect, defect, part, torch.full_like(part, 255))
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

    mirrored, cover = augment.flip([torch.cat(images), torch.cat(covers)], rng)
    if variation.turns_freely and shape[0] == shape[1]:
        mirrored, cover = augment.transpose([mirrored, cover], rng)
    return augment.drifted(mirrored, variation, rng), cover / 255
