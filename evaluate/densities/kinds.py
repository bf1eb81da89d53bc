"""One Gaussian for each kind of surface, wherever in the frame it lies."""

import torch
from torch import Generator, Tensor
from torch.nn import functional

from .gaussians import Gaussians
from .moments import Moments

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
            members = functional.one_hot(self._kinds(cells), len(self.centres)).float()
            self.centres.copy_(members.T @ cells / members.sum(0).clamp(min=1)[:, None])

    def gather(self, moments: Moments, features: Tensor) -> None:
        cells = _cells(features)
        for kind, rows in enumerate(self._rows_by_kind(cells)):
            if len(rows):
                moments.only(kind).add(cells.index_select(0, rows)[None])

    def offsets(self, features: Tensor) -> Tensor:
        cells = features.permute(0, 2, 3, 1)
        return cells - self.mean[:, 0][self._kinds(cells)]

    def distances(self, features: Tensor) -> Tensor:
        cells = _cells(features)
        lengths = cells.new_zeros(cells.shape[0])
        for kind, rows in enumerate(self._rows_by_kind(cells)):
            whitened = cells.index_select(0, rows).sub_(self.mean[kind]) @ self.whitening[kind]
            lengths = lengths.scatter(0, rows, whitened.norm(dim=1))
        return lengths.view(-1, 1, *features.shape[2:])

    def _rows_by_kind(self, cells: Tensor) -> list[Tensor]:
        kinds, count = self._kinds(cells), len(self.centres)
        if torch.compiler.is_exporting():  # the sizes of a split cannot depend on the image there
            return [(kinds == kind).nonzero()[:, 0] for kind in range(count)]
        starts = (kinds[:, None] < torch.arange(1, count, device=kinds.device)).sum(0)
        return list(kinds.argsort(stable=True).tensor_split(starts.tolist()))

    def _kinds(self, cells: Tensor) -> Tensor:
        return (cells @ self.centres.T - self.centres.square().sum(1) / 2).argmax(-1)


def _cells(features: Tensor) -> Tensor:
    return features.permute(0, 2, 3, 1).flatten(0, 2)
