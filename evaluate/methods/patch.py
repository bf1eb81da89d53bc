"""Gaussians over patches find what is new; heads trained on synthetic masks, what is faint."""

import math
from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..backbones.trunk import Trunk
from ..densities.marks import KnownMarks
from ..densities.regional import RegionGaussians
from ..inspection.inputs import Size
from ..settings import PatchSettings
from ..tensors.grids import enlarge, grid_shape, smooth
from ..training.trainer import Trainer
from .base import Detector
from .head import Head, train_heads


class Patch(Detector):
    settings: PatchSettings
    density: RegionGaussians
    usual_place: Tensor  # (1, 1, h, w): 1 where the part belongs, even if it is missing
    usual_peak: Tensor  # (2, 1, 1): good images' median peak, of the density and of the head

    def __init__(self, settings: PatchSettings, trunk: Trunk, size: Size) -> None:
        super().__init__(settings, trunk.down_to(16), size)
        trunk.shorten_last_stage(settings.third_stage_blocks)
        self.heads.extend(Head(trunk.channels, settings) for _ in range(settings.heads))
        self.every = max(sum(trunk.channels) // settings.features, 1)
        dimensions = sum(math.ceil(count / self.every) for count in trunk.channels)
        grid = grid_shape(size, settings.stride)
        block = max(2, round(math.sqrt(math.prod(grid)) / settings.regions_across))
        self.density = RegionGaussians(grid, dimensions, block, settings.pooling, settings.floor)
        self.marks = KnownMarks(dimensions)
        self.register_buffer("usual_place", torch.ones(1, 1, *grid))
        self.register_buffer("usual_peak", torch.zeros(2, 1, 1))

    def features(self, stages: list[Tensor]) -> Tensor:
        fine, middle, coarse = (stage[:, :: self.every] for stage in stages)
        coarse = enlarge(smooth(coarse), 2, middle.shape[2:])
        return torch.cat([smooth(smooth(fine, stride=2)), smooth(middle), coarse], 1)

    def cells(self, distances: Tensor, logits: Tensor | None) -> Tensor:
        density, head = (self._evidence(distances, logits) - self.usual_peak).split(1, dim=1)
        # The head only ever adds: it knows nothing of defects unlike the synthetic ones.
        return density + functional.softplus(head + self.settings.head_margin)

    def excused(self, cells: Tensor, features: Tensor) -> Tensor:
        if not len(self.marks):
            return cells
        unlike, alike = self.settings.mark_likeness
        share = (self.marks.likeness(self.density, features) - unlike) / (alike - unlike)
        return cells - share.clamp(0, 1) * cells.clamp(min=0)

    def score(self, cells: Tensor) -> Tensor:
        count = min(self.settings.peak_cells, math.prod(self.density.grid))
        return cells.flatten(1).topk(count).values.mean(1)

    def oddness(self, scores: Tensor) -> Tensor:
        return scores / self.settings.density_weight

    def prepare(self, trainer: Trainer) -> None:
        masks = [scene.photo.object_mask for scene in trainer.scenes]
        covers = trainer.frames.covers(masks, draws=len(masks))
        counts = [
            functional.max_pool2d((covers[some] > 0).float(), 2).sum(0, keepdim=True)
            for some in torch.arange(len(masks), device=self.device).split(32)
        ]
        share = functional.interpolate(torch.stack(counts).sum(0) / len(masks), self.density.grid)
        self.usual_place.copy_((share / self.settings.usual_share).clamp(max=1))

    def learn(self, trainer: Trainer) -> Detector:
        self.prepare(trainer)  # again, now without the strays
        trainer.initialise(self.heads)
        control = deepcopy(self, {id(self.trunk): self.trunk})
        part_finder = control.get_submodule("heads.0")
        assert isinstance(part_finder, Head)
        control.heads = nn.ModuleList([part_finder])
        if self.settings.steps:
            train_heads(self.heads, part_finder, self.trunk, self.settings, trainer)
            part_finder.silence(slice(1))
        else:
            for head in (*self.heads, part_finder):
                head.silence(slice(2))
        return control

    def calibrate(self, distances: Tensor, logits: Tensor | None) -> None:
        peaks = self._evidence(distances, logits).amax((2, 3))
        self.usual_peak.copy_(peaks.median(0).values.view(2, 1, 1))

    def tolerate(self, stages: list[Tensor], features: Tensor, threshold: float) -> None:
        # The heads take a new mark for a defect, and cannot unlearn that without the dataset.
        is_high = self.unexcused(stages, features) > threshold - self.settings.mark_margin
        self.marks.add(self.density, features, is_high)

    def _evidence(self, distances: Tensor, logits: Tensor | None) -> Tensor:
        """(N, 2, h, w): what the density and the head make of each cell."""
        settings = self.settings
        if logits is None:
            logits = torch.full_like(distances, settings.head_prior).expand(-1, 2, -1, -1)
        defect, part = logits.split(1, dim=1)
        density = settings.density_weight * (distances + 1e-3).log()
        evidence = torch.cat([density, (defect + smooth(defect)) / 2], 1)
        # Dust on the background is new too, but it is no defect.
        near_part = functional.max_pool2d(part.sigmoid().maximum(self.usual_place), 3, 1, padding=1)
        weight = settings.off_part_weight + (1 - settings.off_part_weight) * smooth(near_part)
        return evidence + settings.density_weight * weight.log()
