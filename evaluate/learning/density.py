"""Gaussian densities and Mahalanobis distances, for every method."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from synth.plumbing.errors import DefectsmithError

from .data import Shape


class Gaussians(nn.Module):
    """Several Gaussians side by side."""

    mean: Tensor  # (G, 1, D)
    whitening: Tensor  # (G, D, D)

    def __init__(self, count: int, dimensions: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.empty(count, 1, dimensions))
        self.register_buffer("whitening", torch.empty(count, dimensions, dimensions))

    def forward(self, points: Tensor) -> Tensor:
        """(G, N, D) points to their whitened offsets, whose lengths are Mahalanobis distances."""
        return (points - self.mean) @ self.whitening

    def assign(self, mean: Tensor, covariance: Tensor) -> None:
        """`covariance` may be `self.whitening` itself: it is replaced a few at a time."""
        self.mean.copy_(mean.float())
        for source, target in zip(covariance.split(16), self.whitening.split(16), strict=True):
            source = source.cpu() if source.is_mps else source
            lower, failed = torch.linalg.cholesky_ex(source)
            if failed.any():
                raise DefectsmithError(
                    "The good images' features are not finite, or do not vary. Check --weights."
                )
            identity = torch.eye(lower.shape[-1], dtype=lower.dtype, device=lower.device)
            target.copy_(torch.linalg.solve_triangular(lower, identity, upper=False).mT.float())

    def fit_ledoit_wolf(self, points: Tensor) -> None:
        """One Gaussian on (N, D) points, where N may be below D."""
        from sklearn.covariance import ledoit_wolf

        points = points.cpu().double().nan_to_num(0, 0, 0)
        covariance = torch.from_numpy(ledoit_wolf(points.numpy())[0])
        self.assign(points.mean(0), covariance[None])


class RegionGaussians(Gaussians):
    """One Gaussian for each `block` × `block` region of a grid of features."""

    def __init__(self, grid: Shape, dimensions: int, block: int) -> None:
        self.grid, self.block = grid, block
        self.rows, self.columns = (math.ceil(side / block) for side in grid)
        super().__init__(self.rows * self.columns, dimensions)

    def distances(self, features: Tensor) -> Tensor:
        """(N, D, h, w) to (N, 1, h, w)."""
        lengths = self(self._by_region(features)).square().sum(-1).sqrt()
        lengths = lengths.reshape(self.rows, self.columns, -1, self.block, self.block)
        grid = lengths.permute(2, 0, 3, 1, 4).flatten(3, 4).flatten(1, 2)
        return grid[:, None, : self.grid[0], : self.grid[1]]

    def fit(
        self, batches: Iterable[Tensor], pooling: float = 0, floor: float = 0, ridge: float = 0
    ) -> None:
        """Fit from running sums, so that memory does not depend on the number of images.

        Each covariance gains `pooling` times the mean covariance, and on its diagonal `floor`
        times the mean variance plus `ridge`.
        """
        count, total, products = 0, torch.zeros_like(self.mean), self.whitening.zero_()
        for batch in batches:
            points = self._by_region(batch)
            if not count:
                origin = points.mean(1, keepdim=True)  # keeps the sums small enough for fp32
            points = points - origin
            count += points.shape[1]
            total += points.sum(1, keepdim=True)
            products.baddbmm_(points.mT, points)
        covariance = products.baddbmm_(total.mT, total, alpha=-1 / count).div_(count - 1)
        shared = covariance.mean(0)
        covariance.add_(shared, alpha=pooling)
        covariance.diagonal(dim1=1, dim2=2).add_(floor * shared.diagonal().mean() + ridge)
        self.assign(origin + total / count, covariance)

    def _by_region(self, features: Tensor) -> Tensor:
        """(N, D, h, w) to (regions, N × block², D)."""
        below, right = (-side % self.block for side in self.grid)
        if below or right:
            features = functional.pad(features, (0, right, 0, below), mode="replicate")
        cells = features.permute(0, 2, 3, 1).unflatten(2, (self.columns, self.block))
        cells = cells.unflatten(1, (self.rows, self.block))
        return cells.permute(1, 3, 0, 2, 4, 5).flatten(2, 4).flatten(0, 1)
