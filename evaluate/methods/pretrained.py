"""One Gaussian on pooled ImageNet features, with no synthetic data."""

from torch import Tensor

from ..backbones.trunk import Trunk
from ..densities.pooled import PooledGaussian
from ..inspection.inputs import Size
from ..settings import MethodSettings
from .base import Detector, Evidence


class Pretrained(Detector):
    one_photo_matters = True

    def __init__(self, settings: MethodSettings, trunk: Trunk, size: Size) -> None:
        super().__init__(settings, trunk.down_to(settings.stride), size)
        self.density = PooledGaussian(trunk.channels[-1])

    def features(self, stages: list[Tensor]) -> Tensor:
        return stages[-1] / stages[-1].mean((2, 3), keepdim=True).norm(dim=1, keepdim=True)

    def score(self, cells: Tensor, evidence: Evidence) -> Tensor:
        return cells.mean((1, 2, 3))

    def embedding(self, features: Tensor, cells: Tensor) -> Tensor:
        return features.mean((2, 3))
