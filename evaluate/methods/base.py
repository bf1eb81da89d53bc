"""What every method is: a backbone, a density over its features, and perhaps heads."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..backbones.trunk import Trunk
from ..densities.gaussians import Gaussians
from ..inspection.inputs import Size
from ..settings import MethodSettings
from ..tensors.devices import memory_format
from ..tensors.grids import at_peak, enlarge
from ..training.trainer import Trainer


class Detection(NamedTuple):
    score: Tensor  # (N,)
    map: Tensor  # (N, H, W)
    embedding: Tensor  # (N, D): what the method saw, for the report


class Detector(nn.Module):
    """Maps (N, 3, H, W) RGB values from 0 to 255 to a `Detection`."""

    density: Gaussians

    def __init__(self, settings: MethodSettings, trunk: Trunk, size: Size) -> None:
        super().__init__()
        self.settings, self.trunk, self.size = settings, trunk, size
        self.heads = nn.ModuleList()

    def forward(self, images: Tensor) -> Detection:
        return self.detect(self.trunk(images))

    def detect(self, stages: list[Tensor]) -> Detection:
        features = self.features(stages)
        cells = self.excused(self.unexcused(stages, features), features)
        anomaly_map = enlarge(cells, self.settings.stride, self.size)[:, 0]
        return Detection(self.score(cells), anomaly_map, self.embedding(features, cells))

    def unexcused(self, stages: list[Tensor], features: Tensor) -> Tensor:
        logits = torch.stack([head(stages) for head in self.heads]).mean(0) if self.heads else None
        return self.cells(self.density.distances(features), logits)

    def features(self, stages: list[Tensor]) -> Tensor:
        """The (N, D, h, w) features that the density describes."""
        raise NotImplementedError

    def cells(self, distances: Tensor, logits: Tensor | None) -> Tensor:
        """The (N, 1, h, w) anomaly map, from the density's and the heads' outputs."""
        return distances

    def excused(self, cells: Tensor, features: Tensor) -> Tensor:
        """The map without the harmless marks that the model has been taught."""
        return cells

    def score(self, cells: Tensor) -> Tensor:
        return cells.amax((1, 2, 3))

    def oddness(self, scores: Tensor) -> Tensor:
        """Scores on the scale that strays are judged on: the logarithm of a distance."""
        return scores.log()

    def embedding(self, features: Tensor, cells: Tensor) -> Tensor:
        return at_peak(features, cells)

    def explain(self, images: Tensor) -> Tensor | None:
        """(N, h, w) heat maps for the report, from a method with better ones than its own map."""
        return None

    # The steps of fitting, in their order.

    def prepare(self, trainer: Trainer) -> None:
        """Settle whatever the features and the cells need before the density is fitted."""

    def would_memorise(self, scenes: int) -> bool:
        """Whether learning from this many scenes would flatter them, whatever their fold."""
        return False

    def learn(self, trainer: Trainer) -> "Detector | None":
        """Train on the synthetic defects. Returns the control: this method without them."""
        return None

    def calibrate(self, distances: Tensor, logits: Tensor | None) -> None:
        """Take any scale that the cells need from good photos that were held out."""

    def tolerate(self, stages: list[Tensor], features: Tensor, threshold: float) -> None:
        """Learn that these images are good, where widening the density is not enough."""

    @property
    def device(self) -> torch.device:
        return self.trunk.mean.device

    def ready_on(self, device: torch.device) -> "Detector":
        self.requires_grad_(False).eval()
        return self.to(device, memory_format=memory_format(device))  # type: ignore[call-overload]
