"""The statistics of sets of points, which can be added to, taken from and merged."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor


@dataclass
class Moments:
    """Of G sets side by side. Memory does not depend on the number of points."""

    count: int
    mean: Tensor  # (G, 1, D)
    scatter: Tensor  # (G, D, D): summed products about the mean, which stay small enough for fp32

    @classmethod
    def empty(cls, sets: int, dimensions: int, device: torch.device) -> Self:
        shapes = (sets, 1, dimensions), (sets, dimensions, dimensions)
        return cls(0, *(torch.zeros(shape, device=device) for shape in shapes))

    def add(self, points: Tensor, sign: int = 1) -> None:
        """Add (G, N, D) points. With a `sign` of -1, merging takes them out of other moments."""
        mean = points.mean(1, keepdim=True)
        offsets = points - mean
        self.scatter.baddbmm_(offsets.mT, offsets, alpha=sign)
        self._pool(sign * points.shape[1], mean)

    def merge(self, other: "Moments") -> None:
        self.scatter += other.scatter
        self._pool(other.count, other.mean)

    def _pool(self, count: int, mean: Tensor) -> None:
        """Chan's update: the gap between two means is scatter too."""
        gap, share = mean - self.mean, count / (self.count + count)
        if self.count:
            self.scatter.baddbmm_(gap.mT, gap, alpha=self.count * share)
        self.mean += share * gap
        self.count += count
