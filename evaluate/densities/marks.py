"""Harmless marks that a model has been taught, recognised anywhere in the frame."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .gaussians import Gaussians

MOST_AT_ONCE = 256  # cells from one batch of views
MOST_KEPT = 4096
COMPARED_AT_ONCE = 512


class KnownMarks(nn.Module):
    """A mark is the direction in which a cell's features leave their Gaussian's mean."""

    whitening: Tensor  # (D, D), the same for all Gaussians, so that a mark may move between them
    directions: Tensor  # (M, D), of length 1

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.register_buffer("whitening", torch.zeros(dimensions, dimensions))
        self.register_buffer("directions", torch.zeros(0, dimensions))
        self.register_load_state_dict_pre_hook(_make_room)

    def __len__(self) -> int:
        return self.directions.shape[0]

    def add(self, density: Gaussians, features: Tensor, chosen: Tensor) -> None:
        """Learn the cells that (N, 1, h, w) `chosen` marks."""
        if not chosen.any():
            return
        if not len(self):
            self.whitening.copy_(density.shared_whitening())
        new = self._directions(density, features)[chosen[:, 0]]
        self.directions = _thinned(
            torch.cat([self.directions, _thinned(new, MOST_AT_ONCE)]), MOST_KEPT
        )

    def likeness(self, density: Gaussians, features: Tensor) -> Tensor:
        """(N, 1, h, w): each cell's cosine with the nearest mark."""
        own = self._directions(density, features)
        nearest = [(own @ some.T).amax(-1) for some in self.directions.split(COMPARED_AT_ONCE)]
        return torch.stack(nearest).amax(0)[:, None]

    def _directions(self, density: Gaussians, features: Tensor) -> Tensor:
        return functional.normalize(density.offsets(features) @ self.whitening, dim=-1)


def _thinned(rows: Tensor, most: int) -> Tensor:
    count = min(len(rows), most)
    return rows[torch.arange(count, device=rows.device) * len(rows) // max(count, 1)]


def _make_room(marks: KnownMarks, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Models hold any number of marks."""
    count = min(len(state[f"{prefix}directions"]), MOST_KEPT)
    marks.directions = torch.zeros(count, len(marks.whitening))
