"""Moving between a backbone's grids. Cell i of a grid with stride s is centred on pixel s × i."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ..inspection.inputs import Size


def grid_shape(shape: Size, stride: int) -> Size:
    return math.ceil(shape[0] / stride), math.ceil(shape[1] / stride)


def enlarge(grid: Tensor, factor: int, shape: Sequence[int]) -> Tensor:
    """Bilinear, keeping each cell on its centre. Plain resizing shifts a map by half a cell."""
    padded = functional.pad(grid, (0, 1, 0, 1), mode="replicate")
    size = [factor * side + 1 for side in grid.shape[2:]]
    large = functional.interpolate(padded, size, mode="bilinear", align_corners=True)
    return large[..., : shape[0], : shape[1]].to(grid.dtype)


def smooth(grid: Tensor, stride: int = 1, side: int = 3) -> Tensor:
    """The mean of each cell's neighbourhood."""
    return functional.avg_pool2d(grid, side, stride, padding=side // 2, count_include_pad=False)


def centred(cover: Tensor, stride: int) -> Tensor:
    """Shares of abutting cells as shares around each `stride`th corner, where features lie."""
    return functional.avg_pool2d(cover, 2, stride, 1, count_include_pad=False)[..., :-1, :-1]


def widen(grid: Tensor, reach: int) -> Tensor:
    """The highest value within this many cells."""
    return functional.max_pool2d(grid, 2 * reach + 1, 1, padding=reach)


def at_peak(features: Tensor, scores: Tensor) -> Tensor:
    """Each image's (D,) features where its (1, h, w) scores are highest."""
    peak = scores.flatten(2).argmax(2, keepdim=True)
    return torch.gather(features.flatten(2), 2, peak.expand(-1, features.shape[1], 1))[..., 0]
