"""What every method provides."""

from collections.abc import Iterable
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from ..learning.backbone import Weights
from ..learning.data import Shape
from ..learning.training import Trainer
from ..options import Backbone


class Detection(NamedTuple):
    score: Tensor  # (N,)
    map: Tensor  # (N, H, W)
    embedding: Tensor  # (N, D): what the method saw, for the report


class Detector(nn.Module):
    """Maps (N, 3, H, W) RGB values from 0 to 255 to a `Detection`."""

    default_steps: ClassVar[int] = 0  # 0 for a method that does not train
    largest_size: ClassVar[int | None] = None  # larger images are scaled down to it

    def __init__(self, backbone: Backbone, weights: Weights | None, shape: Shape) -> None:
        super().__init__()
        self.shape = shape

    def fit(self, trainer: Trainer) -> None:
        raise NotImplementedError

    def calibrate(self, held_out: Iterable[Tensor]) -> None:
        """Take any scale that the score needs from batches of unseen good images."""

    def explain(self, images: Tensor) -> Tensor:
        """(N, H, W) heat maps for the report."""
        return self(images).map

    def ready_on(self, device: torch.device) -> "Detector":
        self.requires_grad_(False).eval()
        return self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
