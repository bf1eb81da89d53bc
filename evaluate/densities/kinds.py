"""One Gaussian for each kind of surface, wherever in the frame it lies."""

import torch
from torch import Generator, Tensor
from torch.nn import functional

from .gaussians import Gaussians
from .moments import Moments

CELLS_AT_ONCE = 16_384  # so that a large frame's features are not copied whole
CLUSTERING_ROUNDS = 8


class KindGaussians(Gaussians):
    """A cell's kind is the cluster of good cells whose centre is nearest to its features."""

    centres: Tensor  # (G, D)

    def __init__(self, count: int, dimensions: int, pooling: float, floor: float) -> None:
        super().__init__(count, dimensions, pooling, floor)
        self.register_buffer("centres", torch.zeros(count, dimensions))

    def cluster(self, cells: Tensor, rng: Generator) -> None:
        """Find the centres among (n, D) cells, by k-means."""
        seeds = torch.randint(len(cells), (len(self.centres),), generator=rng, device=rng.device)
        self.centres.copy_(cells[seeds])
        for _ in range(CLUSTERING_ROUNDS):
            members = self._members(self._kinds(cells)).float()
            self.centres.copy_(members.T @ cells / members.sum(0).clamp(min=1)[:, None])

    def gather(self, moments: Moments, features: Tensor, sign: int = 1) -> None:
        for cells in _cells(features).flatten(0, 1)[None].split(CELLS_AT_ONCE, 1):
            blocks, kinds, slots = self._sorted(cells)
            is_real = torch.zeros_like(blocks[..., 0], dtype=torch.bool).flatten(1)
            is_real = is_real.scatter(1, slots, True).view(blocks.shape[1], -1, 1)
            moments.add_blocks(blocks[0], kinds[0], is_real, sign)

    def offsets(self, features: Tensor) -> Tensor:
        cells = features.permute(0, 2, 3, 1)
        return cells - self.mean[:, 0][self._kinds(cells)]

    def distances(self, features: Tensor) -> Tensor:
        lengths = []
        for cells in _cells(features).split(CELLS_AT_ONCE, 1):
            blocks, kinds, slots = self._sorted(cells)
            whitened = (blocks - self.mean[kinds]) @ self.whitening[kinds]
            lengths.append(whitened.square().sum(-1).flatten(1).gather(1, slots).sqrt())
        return torch.cat(lengths, 1).unflatten(1, (1, *features.shape[2:]))

    def _sorted(self, cells: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(N, n, D) cells in (N, T, b, D) blocks of one kind each, those kinds, and their slots.

        No shape depends on the values, which ONNX needs, so a kind's last block has spare slots.
        """
        count, side = cells.shape[1], max(cells.shape[1] // 64, 64)
        total = count // side + len(self.centres)
        kinds = self._kinds(cells)
        ranks = self._members(kinds).long().cumsum(1)
        sizes = (ranks[:, -1] + side - 1) // side
        ends = sizes.cumsum(1)
        slots = (
            side * (ends - sizes).gather(1, kinds) + ranks.gather(2, kinds[..., None])[..., 0] - 1
        )
        owners = (torch.arange(total, device=cells.device)[:, None] >= ends[:, None, :-1]).sum(2)
        numbers = torch.arange(count, device=cells.device).expand_as(slots)
        order = functional.pad(slots * 0, (0, total * side - count)).scatter(1, slots, numbers)
        blocks = cells.gather(1, order[..., None].expand(-1, -1, cells.shape[2]))
        return blocks.unflatten(1, (total, side)), owners, slots

    def _kinds(self, cells: Tensor) -> Tensor:
        return (cells @ self.centres.T - self.centres.square().sum(1) / 2).argmax(-1)

    def _members(self, kinds: Tensor) -> Tensor:
        return kinds[..., None] == torch.arange(len(self.centres), device=kinds.device)


def _cells(features: Tensor) -> Tensor:
    return features.permute(0, 2, 3, 1).flatten(1, 2)
