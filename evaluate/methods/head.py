"""A small head that learns from the masks where a defect is, and where the part is."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..backbones.trunk import Trunk
from ..calibration.scenes import deal
from ..settings import PatchSettings
from ..tensors.grids import centred, enlarge, smooth
from ..tensors.precision import fast_precision
from ..training.crops import Counts, draw_crops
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


def silence(heads: Iterable[nn.Module], outputs: slice) -> None:
    """Make these logits the prior everywhere."""
    for head in heads:
        assert isinstance(head, Head)
        for parameter in head.decide[-1].parameters():
            parameter[outputs] = 0


def train_heads(
    heads: nn.ModuleList,
    controls: nn.ModuleList,
    trunk: Trunk,
    settings: PatchSettings,
    trainer: Trainer,
) -> None:
    """Each head learns from its own hand of scenes, so that the others' can test it.

    All learn from any real examples. The controls see no synthetic defect, and share out the hands.
    """
    count, variation = len(heads), trainer.frames.info.variation
    draws = (settings.synthetic_per_step + settings.good_per_step) * settings.steps
    lessons = Lessons(trainer.frames, deal(trainer.scenes, count), draws // settings.crop_uses)
    real = settings.real_per_step if lessons.real else 0
    counts = Counts(settings.synthetic_per_step // count, real, settings.good_per_step // count)

    def draw() -> list[Tensor]:
        images, cover = draw_crops(lessons, counts, settings.crop, variation, trainer.rng)
        with fast_precision(images.device):
            return [*trunk(images), centred(cover, 2)]

    batches = replayed(draw, settings.crop_uses, trainer.rng)
    sizes = [counts.synthetic] * count + [real] + [counts.good] * count
    # Which of a batch's pieces each learner sees, and whether any of them shows a defect.
    examples, good = count, range(count + 1, len(sizes))
    learners = nn.ModuleList([*controls, *heads])
    shares = [([examples, *good[n :: len(controls)]], real > 0) for n in range(len(controls))]
    shares += [([n, examples, good[n]], True) for n in range(count)]

    def loss(*batch: Tensor) -> Tensor:
        pieces = [tensor.split(sizes) for tensor in batch]
        losses = []
        for head, (places, learns_defects) in zip(learners, shares, strict=True):
            *stages, cover = (torch.cat([own[place] for place in places]) for own in pieces)
            losses.append(_loss(head(stages), cover, learns_defects))
        return torch.stack(losses).sum()

    trainer.minimise(loss, lambda: next(batches), {learners: settings.rate}, settings.steps)
    if not real:
        silence(controls, slice(1))


def _loss(logits: Tensor, cover: Tensor, learns_defects: bool) -> Tensor:
    """Counts each defect alike, and presses on the worst false alarms."""
    target = (4 * cover[:, :2]).clamp(max=1)
    both = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
    errors, part_error = both[:, :1], (both[:, 1:] * cover[:, 2:]).mean()
    if not learns_defects:
        return part_error
    inside, clear = cover[:, :1] > 0, smooth(cover[:, :1]) == 0
    missed = (errors * inside).sum((1, 2, 3)) / inside.sum((1, 2, 3)).clamp(min=1)
    false_alarms = (errors * clear).flatten(1).topk(3).values
    return 4 * errors.mean() + missed.mean() / 2 + false_alarms.mean() + part_error
