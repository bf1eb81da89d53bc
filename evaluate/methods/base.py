"""What every method is: a backbone, densities over its features, and perhaps heads."""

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

Evidence = dict[str, Tensor]  # each density's distances and each other term, as (N, 1, h, w)


class Observation(NamedTuple):
    """All that training leaves alone, so that a control with the same backbone can share it."""

    stages: list[Tensor]
    features: Tensor
    evidence: Evidence


class Detection(NamedTuple):
    score: Tensor  # (N,)
    map: Tensor  # (N, H, W)
    embedding: Tensor  # (N, D): what the method saw, for the report


class Detector(nn.Module):
    """Maps (N, 3, H, W) RGB values from 0 to 255 to a `Detection`."""

    one_photo_matters = False  # whether it can reshape a density, as one point among few

    def __init__(self, settings: MethodSettings, trunk: Trunk, size: Size) -> None:
        super().__init__()
        self.settings, self.trunk, self.size = settings, trunk, size
        self.heads = nn.ModuleList()

    def forward(self, images: Tensor) -> Detection:
        return self.detect(self.observe(images))

    def observe(self, images: Tensor) -> Observation:
        stages = self.trunk(images)
        features = self.features(stages)
        return Observation(stages, features, self.distances(features) | self.filtered(images))

    def detect(self, seen: Observation) -> Detection:
        evidence = seen.evidence | self.readings(seen.stages)
        cells = self.excused(self.cells(evidence), seen.features)
        anomaly_map = enlarge(cells, self.settings.stride, self.size)[:, 0]
        embedding = self.embedding(seen.features, cells)
        return Detection(self.score(cells, evidence), anomaly_map, embedding)

    def densities(self) -> dict[str, Gaussians]:
        return {name: own for name, own in self.named_children() if isinstance(own, Gaussians)}

    def distances(self, features: Tensor) -> Evidence:
        return {name: own.distances(features) for name, own in self.densities().items()}

    def of_other_views(self, features: Tensor) -> Evidence:
        """What calibration needs of one held-out photo's views. The first is the photo itself."""
        return {}

    def features(self, stages: list[Tensor]) -> Tensor:
        """The (N, D, h, w) features that the densities describe."""
        raise NotImplementedError

    def filtered(self, images: Tensor) -> Evidence:
        """What the pixels show without the backbone."""
        return {}

    def readings(self, stages: list[Tensor], hand: int | None = None) -> Evidence:
        """The evidence of the heads that learnt from one hand of the scenes, or else of all."""
        return {}

    def cells(self, evidence: Evidence) -> Tensor:
        """The (N, 1, h, w) anomaly map."""
        return evidence["density"]

    def excused(self, cells: Tensor, features: Tensor) -> Tensor:
        """The map without the harmless marks that the model has been taught."""
        return cells

    def score(self, cells: Tensor, evidence: Evidence) -> Tensor:
        return cells.amax((1, 2, 3))

    def score_of(self, evidence: Evidence) -> Tensor:
        return self.score(self.cells(evidence), evidence)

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

    def calibrate(self, evidence: Evidence) -> None:
        """Take any scale that the cells need from good photos that were held out."""

    def tolerate(self, seen: Observation, threshold: float) -> None:
        """Learn that these images are good, where widening the density is not enough."""

    @property
    def device(self) -> torch.device:
        return self.trunk.mean.device

    def ready_on(self, device: torch.device) -> "Detector":
        self.requires_grad_(False).eval()
        return self.to(device, memory_format=memory_format(device))  # type: ignore[call-overload]
