"""A plain segmentation network with no density: what another team would train on the dataset."""

import math
from copy import deepcopy

from torch import Tensor, nn
from torch.nn import functional

from ..backbones.trunk import Trunk
from ..inspection.inputs import Size
from ..settings import SegmenterSettings
from ..tensors.grids import centred, enlarge
from ..training.crops import Counts, draw_crops
from ..training.lessons import Lessons
from ..training.trainer import Trainer
from .base import Detector, Evidence

LOGITS_PER_ODDNESS = 10


class Decoder(nn.Module):
    """A U-Net's way up: three stages' features to one logit on the first stage's grid."""

    def __init__(self, channels: list[int], settings: SegmenterSettings) -> None:
        super().__init__()
        width, self.prior = settings.decoder_width, settings.prior
        self.narrow = nn.ModuleList(nn.Conv2d(count, width, 1) for count in channels)
        self.refine = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU()
            )
            for _ in channels[1:]
        )
        self.decide = nn.Conv2d(width, 1, 1)

    def forward(self, stages: list[Tensor]) -> Tensor:
        *finer, x = (conv(stage) for conv, stage in zip(self.narrow, stages, strict=True))
        for refine, skip in zip(self.refine, finer[::-1], strict=True):
            x = refine(skip + enlarge(x, 2, skip.shape[2:]))
        return self.decide(x).float() + self.prior


class Segmenter(Detector):
    settings: SegmenterSettings

    def __init__(self, settings: SegmenterSettings, trunk: Trunk, size: Size) -> None:
        super().__init__(settings, trunk.down_to(16), size)
        trunk.shorten_last_stage(settings.third_stage_blocks)
        self.heads.append(Decoder(trunk.channels, settings))

    def features(self, stages: list[Tensor]) -> Tensor:
        return stages[-1]

    def readings(self, stages: list[Tensor], hand: int | None = None) -> Evidence:
        return {"defect": self.heads[0](stages)}

    def cells(self, evidence: Evidence) -> Tensor:
        return evidence["defect"]

    def score(self, cells: Tensor, evidence: Evidence) -> Tensor:
        count = min(self.settings.peak_cells, math.prod(cells.shape[2:]))
        return cells.flatten(1).topk(count).values.mean(1)

    def oddness(self, scores: Tensor) -> Tensor:
        return scores / LOGITS_PER_ODDNESS

    def embedding(self, features: Tensor, cells: Tensor) -> Tensor:
        return super().embedding(features, functional.max_pool2d(cells, 5, 4, padding=2))

    def would_memorise(self, scenes: int) -> bool:
        return True  # it is taught the very photos as good

    def learn(self, trainer: Trainer) -> Detector:
        trainer.initialise(self.heads)
        control, settings = deepcopy(self), self.settings
        if settings.steps:
            bad, good = settings.defective_per_step, settings.good_per_step
            lessons = Lessons(trainer.frames, [trainer.scenes], (bad + good) * settings.steps)
            real = settings.real_per_step if lessons.real else 0
            self._fine_tune(trainer, lessons, Counts(bad - real, real, good))
            alone = Counts(0, bad, good) if real else Counts(0, 0, bad + good)
            control._fine_tune(trainer, lessons, alone)
        return control

    def _fine_tune(self, trainer: Trainer, lessons: Lessons, counts: Counts) -> None:
        settings, variation = self.settings, trainer.frames.info.variation

        def draw() -> list[Tensor]:
            return [*draw_crops(lessons, counts, settings.crop, variation, trainer.rng)]

        def loss(images: Tensor, cover: Tensor) -> Tensor:
            logits, target = self.heads[0](self.trunk(images)), centred(cover[:, :1], 1)
            return _loss(logits, (2 * target).clamp(max=1))

        # Batch norm, the stem and the first stage stay fixed, as in `classifier`.
        rates = {self.trunk.stages[1:]: settings.trunk_rate, self.heads[0]: settings.decoder_rate}
        trainer.minimise(loss, draw, rates, settings.steps)


def _loss(logits: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy, and each crop's Dice loss, so that a speck counts as much as a stain."""
    found, axes = logits.sigmoid(), (1, 2, 3)
    dice = (2 * (found * target).sum(axes) + 1) / ((found + target).sum(axes) + 1)
    return 4 * functional.binary_cross_entropy_with_logits(logits, target) + 1 - dice.mean()
