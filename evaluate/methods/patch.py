"""Gaussians over patches find what is new; a head trained on synthetic masks, what is faint."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from ..learning.backbone import Trunk, Weights
from ..learning.data import Shape, TrainingData
from ..learning.density import RegionGaussians
from ..learning.grids import at_peak, enlarge, grid_shape, smooth
from ..learning.training import Trainer
from ..options import Backbone
from .base import Detection, Detector
from .head import Head

STRIDE = 8
REGIONS_ACROSS = 10
THIRD_STAGE_BLOCKS = 3  # later blocks describe ImageNet's classes more than surfaces
FEATURES = 448  # a wider backbone is thinned to this many
FIT_VIEWS = 600  # fewer good images are seen again, nudged, up to this many
MOST_PASSES = 8
USUAL_SHARE = 0.02  # a place is usual when this share of the good parts covers it
OFF_PART_WEIGHT = 0.7
DENSITY_WEIGHT = 10  # a distance 10% above the usual counts as one logit of the head's
PEAK_CELLS = 8  # their mean is the score, so that a speck counts for less than a broad defect


class Patch(Detector):
    default_steps = 1000
    usual_place: Tensor  # (1, 1, h, w): 1 where the part belongs, even if it is missing
    usual_peak: Tensor  # (2, 1, 1): good images' median peak, of the density and of the head

    def __init__(self, backbone: Backbone, weights: Weights | None, shape: Shape) -> None:
        super().__init__(backbone, weights, shape)
        self.trunk = Trunk(backbone, weights, stages=3).fold_batch_norm()
        self.trunk.stages[2] = self.trunk.stages[2][:THIRD_STAGE_BLOCKS]  # type: ignore[index]
        self.head = Head(self.trunk.channels)
        grid = grid_shape(shape, STRIDE)
        block = max(2, round(math.sqrt(math.prod(grid)) / REGIONS_ACROSS))
        self.gaussians = RegionGaussians(grid, FEATURES, block)
        self.register_buffer("usual_place", torch.ones(1, 1, *grid))
        self.register_buffer("usual_peak", torch.zeros(2, 1, 1))

    def fit(self, trainer: Trainer) -> None:
        if trainer.steps:
            self.head.fit(self.trunk, trainer)
        else:  # the densities alone, which shows what the synthetic data buys
            for parameter in self.head.parameters():
                parameter.zero_()
        occupancy = _occupancy(trainer.data, self.gaussians.grid)
        self.usual_place.copy_((occupancy / USUAL_SHARE).clamp(max=1))
        passes = min(max(round(FIT_VIEWS / len(trainer.data.good)), 1), MOST_PASSES)
        batches = trainer.over_good_images(lambda images: self._patches(self.trunk(images)), passes)
        self.gaussians.fit(batches, pooling=0.05, floor=0.01)

    def calibrate(self, held_out: Iterable[Tensor]) -> None:
        peaks = torch.cat([self._evidence(images)[0].amax((2, 3)) for images in held_out])
        self.usual_peak.copy_(peaks.median(0).values.view(2, 1, 1))

    def forward(self, images: Tensor) -> Detection:
        evidence, patches = self._evidence(images)
        density, head = (evidence - self.usual_peak).split(1, dim=1)
        # The head only ever adds: it knows nothing of defects unlike the synthetic ones.
        cells = density + functional.softplus(head + 1)
        score = cells.flatten(1).topk(PEAK_CELLS).values.mean(1)
        return Detection(score, enlarge(cells, STRIDE, self.shape)[:, 0], at_peak(patches, cells))

    def _evidence(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """(N, 2, h, w) density and head scores, and the patches' features."""
        stages = self.trunk(images)
        patches = self._patches(stages)
        defect, part = self.head(stages).split(1, dim=1)
        density = DENSITY_WEIGHT * (self.gaussians.distances(patches) + 1e-3).log()
        evidence = torch.cat([density, (defect + smooth(defect)) / 2], 1)
        # Dust on the background is new too, but it is no defect.
        near_part = functional.max_pool2d(part.sigmoid().maximum(self.usual_place), 3, 1, padding=1)
        weight = OFF_PART_WEIGHT + (1 - OFF_PART_WEIGHT) * smooth(near_part)
        return evidence + DENSITY_WEIGHT * weight.log(), patches

    def _patches(self, stages: list[Tensor]) -> Tensor:
        every = sum(self.trunk.channels) // FEATURES
        fine, middle, coarse = (stage[:, ::every] for stage in stages)
        coarse = enlarge(smooth(coarse), 2, middle.shape[2:])
        return torch.cat([smooth(smooth(fine, stride=2)), smooth(middle), coarse], 1)


def _occupancy(data: TrainingData, grid: Shape) -> Tensor:
    """The share of good images whose part covers each cell."""
    covers = data.covers([row.object_mask for row in data.good], draws=len(data.good))
    counts = [
        functional.max_pool2d((covers[some] > 0).float(), 2).sum(0, keepdim=True)
        for some in torch.arange(len(covers), device=data.device).split(256)
    ]
    return functional.interpolate(torch.stack(counts).sum(0) / len(covers), grid)
