"""PaDiM (Defard et al., 2021), the baseline: one Gaussian for each position."""

import math

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.transforms.v2.functional import gaussian_blur

from ..backbones.trunk import Trunk
from ..densities.regional import RegionGaussians
from ..inspection.inputs import Size
from ..settings import PadimSettings
from ..tensors.grids import grid_shape
from ..training.trainer import Trainer
from .base import Detector, Evidence


class Padim(Detector):
    settings: PadimSettings
    one_photo_matters = True
    channels: Tensor

    def __init__(self, settings: PadimSettings, trunk: Trunk, size: Size) -> None:
        super().__init__(settings, trunk.down_to(16), size)
        grid = grid_shape(size, settings.stride)
        self.density = RegionGaussians(grid, settings.channels, block=1, ridge=settings.ridge)
        self.register_buffer("channels", torch.zeros(settings.channels, dtype=torch.long))

    def prepare(self, trainer: Trainer) -> None:
        order = torch.randperm(sum(self.trunk.channels), generator=trainer.rng, device=self.device)
        self.channels.copy_(order[: len(self.channels)])

    def features(self, stages: list[Tensor]) -> Tensor:
        chosen, start = [], 0
        for stage in stages:
            # Channels are picked before enlarging, which keeps a batch small in memory.
            own = self.channels - start
            picked = stage.permute(0, 2, 3, 1)[..., own.clamp(0, stage.shape[1] - 1)]
            picked = picked * ((own >= 0) & (own < stage.shape[1]))
            chosen.append(functional.interpolate(picked.permute(0, 3, 1, 2), stages[0].shape[2:]))
            start += stage.shape[1]
        return chosen[0] + chosen[1] + chosen[2]

    def cells(self, evidence: Evidence) -> Tensor:
        sigma = self.settings.sigma / self.settings.stride
        return gaussian_blur(evidence["density"], [2 * math.ceil(3 * sigma) + 1] * 2, [sigma] * 2)
