"""Plain filters on the pixels. A backbone shrugs off a dark fleck that these find at once."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..inspection.inputs import Size
from ..tensors.grids import smooth

OCTAVES = 3
NEAR, AROUND = 1.6, 4.0  # sigmas, in an octave's own pixels
DARKEST = 16  # grey levels added before the logarithm, so that noise in the dark stays small


class Filters(nn.Module):
    """Differences of Gaussians on the logarithm of grey, which a change of light leaves alone."""

    usual: Tensor  # (1, OCTAVES, h, w): how dark the darkest fleck of each cell is in good photos
    spread: Tensor

    def __init__(self, grid: Size) -> None:
        super().__init__()
        self.register_buffer("usual", torch.zeros(1, OCTAVES, *grid))
        self.register_buffer("spread", torch.ones(1, OCTAVES, *grid))

    def fit(self, batches: Iterable[Tensor], by_place: bool) -> None:
        darkness = torch.cat([_on_grid([-band for band in _bands(batch)]) for batch in batches])
        axes = (0,) if by_place else (0, 2, 3)
        usual, spread = darkness.mean(axes, keepdim=True), darkness.std(axes, keepdim=True)
        self.usual.copy_(smooth(usual, side=5))
        self.spread.copy_(smooth(spread, side=5) + spread.mean((2, 3), keepdim=True) / 2 + 1e-4)

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        """`dark` is darkness beyond what good photos show there.

        `spots` is contrast either way beyond this photo's own grain, whatever that grain is.
        """
        bands = _bands(images)
        dark = (_on_grid([-band for band in bands]) - self.usual) / self.spread
        sizes = [band.abs() for band in bands[:2]]
        spots = _on_grid([size / (size.mean((2, 3), keepdim=True) + 2e-4) for size in sizes])
        return {"dark": dark.amax(1, True), "spots": (spots.amax(1, True) + 0.05).log()}


def _bands(images: Tensor) -> list[Tensor]:
    red, green, blue = images.split(1, dim=1)
    level, bands = (0.3 * red + 0.59 * green + 0.11 * blue + DARKEST).log(), []
    for _ in range(OCTAVES):
        near = _blurred(level, NEAR)
        bands.append(near - _blurred(level, AROUND))
        level = smooth(level, stride=2)
    return bands


def _blurred(plane: Tensor, sigma: float) -> Tensor:
    """By shifted sums, which on one channel are several times quicker than a convolution."""
    reach = round(2.5 * sigma)
    weights = [2 ** (-0.7213 * (n / sigma) ** 2) for n in range(-reach, reach + 1)]
    height, width = plane.shape[2:]
    plane = functional.pad(plane, (reach,) * 4, mode="replicate")
    for axis, length in ((2, height), (3, width)):
        total = plane.narrow(axis, 0, length) * (weights[0] / sum(weights))
        for shift, weight in enumerate(weights[1:], 1):
            total = total.add(plane.narrow(axis, shift, length), alpha=weight / sum(weights))
        plane = total
    return plane


def _on_grid(octaves: list[Tensor]) -> Tensor:
    """Each octave's highest value in each cell of 8 px."""
    steps = [8 >> number for number in range(len(octaves))]
    pairs = zip(octaves, steps, strict=True)
    return torch.cat([functional.max_pool2d(own, n + 1, n, n // 2) for own, n in pairs], 1)
