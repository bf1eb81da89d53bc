"""One Gaussian for each region of the frame."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from ..inspection.inputs import Size
from .gaussians import Gaussians

VALUES_AT_ONCE = 8_000_000  # of each image, so that a large frame's features are not copied whole


class RegionGaussians(Gaussians):
    """A region is `block` × `block` cells of a grid of features."""

    def __init__(
        self,
        grid: Size,
        dimensions: int,
        block: int,
        pooling: float = 0,
        floor: float = 0,
        ridge: float = 0,
    ) -> None:
        self.grid, self.block = grid, block
        self.rows, self.columns = (math.ceil(side / block) for side in grid)
        super().__init__(self.rows * self.columns, dimensions, pooling, floor, ridge)

    def points(self, features: Tensor) -> Tensor:
        below, right = (-side % self.block for side in self.grid)
        if below or right:
            features = functional.pad(features, (0, right, 0, below), mode="replicate")
        cells = features.permute(0, 2, 3, 1).unflatten(2, (self.columns, self.block))
        cells = cells.unflatten(1, (self.rows, self.block))
        return cells.permute(1, 3, 0, 2, 4, 5).flatten(2, 4).flatten(0, 1)

    def offsets(self, features: Tensor) -> Tensor:
        rows, columns = (torch.arange(n, device=features.device) // self.block for n in self.grid)
        return (
            features.permute(0, 2, 3, 1) - self.mean[:, 0][rows[:, None] * self.columns + columns]
        )

    def _on_grid(self, values: Tensor) -> Tensor:
        """(G, n) values of `points` back in their places, as (N, 1, h, w)."""
        values = values.reshape(self.rows, self.columns, -1, self.block, self.block)
        grid = values.permute(2, 0, 3, 1, 4).flatten(3, 4).flatten(1, 2)
        return grid[:, None, : self.grid[0], : self.grid[1]]

    def distances(self, features: Tensor) -> Tensor:
        points = self.points(features)
        step = max(VALUES_AT_ONCE // (self.block**2 * points.shape[2]), 1)
        chunks = (tensor.split(step) for tensor in (points, self.mean, self.whitening))
        lengths = [((p - m) @ w).square().sum(-1).sqrt() for p, m, w in zip(*chunks, strict=True)]
        return self._on_grid(torch.cat(lengths))
