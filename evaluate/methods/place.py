"""Where on the grid the part belongs, where it lies in this photo, and whether it is there."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..inspection.inputs import Size
from ..settings import PatchSettings
from ..tensors.grids import smooth, widen

FOUND = 0.7  # of the masks' area: a head that finds less of the part is not relied on
FILLS_FRAME = 0.8


class Place(nn.Module):
    """Each `part` is (N, 1, h, w): a head's probability that a cell lies on the part."""

    usual: Tensor  # (1, 1, h, w): 1 where a few good parts have lain
    core: Tensor  # 1 where most do, so that it counts even when this photo's part is elsewhere
    least_area: Tensor  # in cells; with less, the part is missing

    def __init__(self, grid: Size, settings: PatchSettings) -> None:
        super().__init__()
        self.settings = settings
        self.register_buffer("usual", torch.ones(1, 1, *grid))
        self.register_buffer("core", torch.ones(1, 1, *grid))
        self.register_buffer("least_area", torch.zeros(()))

    def fit(self, masks: Iterable[Tensor]) -> None:
        """From batches of (N, 1, H, W) object masks."""
        cells = torch.cat([functional.max_pool2d(batch, 9, 8, 4) > 0 for batch in masks])
        self._share = cells.float().mean(0, keepdim=True)
        self.usual.copy_((self._share / self.settings.usual_share).clamp(max=1))
        self.core.copy_(self.usual)

    def calibrate(self, part: Tensor) -> None:
        """From held-out good photos."""
        areas = _area(part).flatten()
        # Where all is part, a head has seen nothing else, and takes a new grain for backdrop.
        if self._share.mean() < FILLS_FRAME and areas.median() > FOUND * self._share.sum():
            self.core.copy_(self._share >= self.settings.core_share)
            self.least_area.copy_(areas.quantile(0.1) / 2)

    def weight(self, part: Tensor) -> Tensor:
        """Faint dust beside the part is new too, but it is no defect."""
        least = self.settings.off_part_weight
        return least + (1 - least) * smooth(widen(part.maximum(self.usual), 1))

    def inside(self, part: Tensor) -> Tensor:
        """A plain filter takes the part's shadow for a mark, so it counts only in here."""
        return -widen(-torch.where(self.least_area > 0, part, self.core), 1)

    def is_far(self, part: Tensor) -> Tensor:
        """0 to 1. A speck is too small to pass for the part, even if the head takes it for one."""
        reach = self.settings.reach
        found = (10 * smooth(part, side=5) - 3).clamp(0, 1) * widen(self.usual, reach)
        sought = (10 * self.missing(part)).clamp(max=1) * self.usual
        return 1 - widen(found.maximum(self.core).maximum(sought), reach)

    def missing(self, part: Tensor) -> Tensor:
        """(N, 1, 1, 1), 0 to 1. Where parts lie anywhere, no cell of an empty frame looks wrong."""
        return ((self.least_area - _area(part)) / (self.least_area + 1e-6)).clamp(min=0)


def _area(part: Tensor) -> Tensor:
    return (5 * part - 2).clamp(0, 1).sum((2, 3), keepdim=True)
