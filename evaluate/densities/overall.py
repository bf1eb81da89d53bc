"""One Gaussian over the part as a whole, for faults in which no patch looks wrong by itself."""

import torch
from torch import Tensor

from ..inspection.inputs import Size
from .gaussians import Gaussians


class OverallGaussian(Gaussians):
    """Describes each image's weighted mean of its last `dimensions` features.

    Those are the deepest, which focus and compression move least.
    """

    weights: Tensor  # (1, 1, h, w), summing to 1

    def __init__(self, grid: Size, dimensions: int, floor: float) -> None:
        super().__init__(1, dimensions, floor=floor)
        self.register_buffer("weights", torch.zeros(1, 1, *grid))

    def points(self, features: Tensor) -> Tensor:
        cells = features[:, -self.mean.shape[2] :].permute(0, 2, 3, 1).flatten(1, 2)
        return (self.weights.flatten(2) @ cells).transpose(0, 1)

    def distances(self, features: Tensor) -> Tensor:
        whitened = (self.points(features) - self.mean) @ self.whitening
        return whitened.square().sum(-1).sqrt()[0, :, None, None, None]
