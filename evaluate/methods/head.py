"""A small head that learns from the masks where a defect is, and where the part is."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..backbones.trunk import Trunk
from ..calibration.scenes import deal
from ..settings import PatchSettings
from ..tensors.grids import enlarge, smooth
from ..training import augment
from ..training.augment import COVER_STRIDE
from ..training.lessons import Lessons
from ..training.replay import replayed
from ..training.trainer import Trainer


class Head(nn.Module):
    """Three stages' features to two logits, defect and part, on the second stage's grid."""

    def __init__(self, channels: list[int], settings: PatchSettings) -> None:
        super().__init__()
        width, self.prior = settings.head_width, settings.head_prior
        self.narrow = nn.ModuleList(nn.Conv2d(count, width, 1, bias=False) for count in channels)
        self.decide = nn.Sequential(
            nn.BatchNorm2d(3 * width),
            nn.ReLU(),
            nn.Conv2d(3 * width, width, 3, padding=1, bias=False),
            nn.BatchNorm2d(width),
            nn.ReLU(),
            nn.Conv2d(width, 2, 1),
        )

    def forward(self, stages: list[Tensor]) -> Tensor:
        fine, middle, coarse = (conv(x) for conv, x in zip(self.narrow, stages, strict=True))
        fine = functional.max_pool2d(fine, 3, 2, padding=1)  # a mean would wash out a hairline
        joined = torch.cat([fine, middle, enlarge(coarse, 2, middle.shape[2:])], 1)
        return self.decide(joined).float() + self.prior

    def silence(self, outputs: slice) -> None:
        """Make these logits the prior everywhere."""
        for parameter in self.decide[-1].parameters():
            parameter[outputs] = 0


def train_heads(
    heads: nn.ModuleList, control: Head, trunk: Trunk, settings: PatchSettings, trainer: Trainer
) -> None:
    """Each head learns from its own hand of scenes, so that the others' can test it.

    The control sees the same good crops at each step, and learns only the part.
    """
    rng, per_step = trainer.rng, (settings.synthetic_per_step, settings.good_per_step)
    hands = deal(trainer.scenes, len(heads))
    lessons = Lessons(trainer.frames, hands, sum(per_step) * settings.steps // settings.crop_uses)
    crop = augment.crop_shape(lessons.size, settings.crop)
    cells = crop[0] // COVER_STRIDE, crop[1] // COVER_STRIDE
    bad_each, good_each = (count // len(heads) for count in per_step)

    def draw() -> list[Tensor]:
        """The features of synthetic crops and then good ones, and their defects and parts."""
        bad, good = lessons.pick_synthetic(bad_each, rng), lessons.pick_good(good_each, rng)
        part = lessons.parts[torch.cat([lessons.twins[bad], good])]
        defect = functional.pad(lessons.defects[bad], (0, 0, 0, 0, 0, 0, 0, len(good)))
        aim = torch.cat([defect[: len(bad)], part[len(bad) :]])
        aim[len(bad) :: 3] = 1  # some good crops come from anywhere in the frame
        corners = augment.corners_near(aim, crop, rng)
        bad_at, good_at = (corners * COVER_STRIDE).split([len(bad), len(good)])
        images = [
            lessons.synthetic.crops(bad, bad_at, crop),
            lessons.good.crops(good, good_at, crop),
        ]
        cover = augment.crop(torch.cat([defect, part], 1), corners, cells)
        mirrored, cover = augment.flip([torch.cat(images), cover], rng)
        cover = functional.avg_pool2d(cover / 255, 2, padding=1, count_include_pad=False)
        seen = augment.drifted(mirrored, trainer.frames.info.variation, rng)
        return [*trunk(seen), cover[..., :-1, :-1]]

    batches = replayed(draw, settings.crop_uses, rng)

    def loss() -> Tensor:
        # Each head's synthetic crops, and then each head's good ones.
        sizes = [bad_each] * len(heads) + [good_each] * len(heads)
        pieces = [tensor.split(sizes) for tensor in next(batches)]
        *stages, cover = (torch.cat(own[len(heads) :]) for own in pieces)
        total = _errors(control(stages), cover)[1].mean()
        for number, head in enumerate(heads):
            *stages, cover = (torch.cat(own[number :: len(heads)]) for own in pieces)
            total = total + _loss(head(stages), cover)
        return total

    learners = nn.ModuleList([*heads, control])
    trainer.minimise(loss, {learners: settings.rate}, settings.steps)


def _errors(logits: Tensor, cover: Tensor) -> tuple[Tensor, ...]:
    """Each cell's cross-entropy for the defect, and for the part."""
    target = (4 * cover).clamp(max=1)
    return functional.binary_cross_entropy_with_logits(logits, target, reduction="none").split(1, 1)


def _loss(logits: Tensor, cover: Tensor) -> Tensor:
    """Counts each defect alike, and presses on the worst false alarms."""
    errors, part_errors = _errors(logits, cover)
    inside, clear = cover[:, :1] > 0, smooth(cover[:, :1]) == 0
    missed = (errors * inside).sum((1, 2, 3)) / inside.sum((1, 2, 3)).clamp(min=1)
    false_alarms = (errors * clear).flatten(1).topk(3).values
    return 4 * errors.mean() + missed.mean() / 2 + false_alarms.mean() + part_errors.mean()
