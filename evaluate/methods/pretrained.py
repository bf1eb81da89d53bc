"""Gaussians on pooled ImageNet features, with no synthetic data."""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, max_pool2d

from ..backbones.trunk import Trunk
from ..densities.pooled import PooledGaussian
from ..inspection.inputs import Size
from ..settings import PooledSettings
from .base import Detector, Evidence


class Pretrained(Detector):
    settings: PooledSettings
    one_photo_matters = True

    def __init__(self, settings: PooledSettings, trunk: Trunk, size: Size) -> None:
        super().__init__(settings, trunk.down_to(settings.stride), size)
        *_, finer, last = trunk.channels
        alone = settings.last_means_alone
        self.density = PooledGaussian(last if alone else 2 * last)
        self.finer = None if alone else PooledGaussian(2 * finer, first=2 * last)

    def features(self, stages: list[Tensor]) -> Tensor:
        *_, finer, last = stages
        if self.settings.last_means_alone:
            return _unit(last)
        halved = (pool(finer, 2, ceil_mode=True) for pool in (avg_pool2d, max_pool2d))
        return torch.cat([_described(last, last), _described(*halved)], 1)

    def cells(self, evidence: Evidence) -> Tensor:
        """They average to the distances' geometric mean, so that neither stage's scale counts."""
        shares = torch.stack([evidence[name] for name in self.densities()])
        distances = shares.mean((3, 4), keepdim=True)
        return (shares / distances).mean(0) * distances.log().mean(0).exp()

    def score(self, cells: Tensor, evidence: Evidence) -> Tensor:
        return cells.mean((1, 2, 3))

    def embedding(self, features: Tensor, cells: Tensor) -> Tensor:
        return features.mean((2, 3))


def _described(means: Tensor, peaks: Tensor) -> Tensor:
    """Cells that average to a stage's mean features and their peaks, with length 1."""
    return _unit(torch.cat([_unit(means), _unit(_shared_out(peaks))], 1))


def _shared_out(features: Tensor) -> Tensor:
    """Cells that average to each feature's peak, which a small defect moves more than its mean."""
    strength = features.float().square().clamp(min=1e-12)  # the ONNX export drops a tiny addend
    return features.amax((2, 3), keepdim=True) * strength / strength.mean((2, 3), keepdim=True)


def _unit(features: Tensor) -> Tensor:
    return features / features.mean((2, 3), keepdim=True).norm(dim=1, keepdim=True)
