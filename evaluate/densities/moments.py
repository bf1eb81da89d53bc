"""The statistics of sets of points, which can be added to, taken from and merged."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor


@dataclass
class Moments:
    """Of G sets side by side. Memory does not depend on the number of points."""

    count: Tensor  # (G, 1, 1), of integers
    mean: Tensor  # (G, 1, D)
    scatter: Tensor  # (G, D, D): summed products about the mean, which stay small enough for fp32

    @classmethod
    def empty(cls, sets: int, dimensions: int, device: torch.device) -> Self:
        shapes = (sets, 1, dimensions), (sets, dimensions, dimensions)
        count = torch.zeros(sets, 1, 1, dtype=torch.long, device=device)
        return cls(count, *(torch.zeros(shape, device=device) for shape in shapes))

    def add(self, points: Tensor) -> None:
        """Add (G, N, D) points."""
        mean = points.mean(1, keepdim=True)
        offsets = points - mean
        self.scatter.baddbmm_(offsets.mT, offsets)
        self._pool(torch.full_like(self.count, points.shape[1]), mean)

    def only(self, number: int) -> "Moments":
        """One of the sets. What is added to it is added here."""
        return Moments(*(own[number, None] for own in (self.count, self.mean, self.scatter)))

    def merge(self, other: "Moments") -> None:
        self.scatter += other.scatter
        self._pool(other.count, other.mean)

    def take_from(self, total: "Moments") -> "Moments":
        """Become the moments of the total's other points."""
        self.count.neg_()
        self.scatter.neg_()
        self.merge(total)
        return self

    def _pool(self, count: Tensor, mean: Tensor) -> None:
        """Chan's update: the gap between two means is scatter too."""
        gap, total = mean - self.mean, self.count + count
        share = torch.where(total == 0, 0, count / total)
        self.scatter.baddbmm_(gap.mT, gap * (self.count * share))
        self.mean += share * gap
        self.count.copy_(total)
