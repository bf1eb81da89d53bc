"""The training loop: a fixed schedule, and the last weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Generator, Tensor, nn

from synth.plumbing.progress import OnProgress, track

from ..calibration.scenes import Scene
from ..tensors.precision import fast_precision
from .frames import Frames

WARM_UP = 0.1  # of the steps


@dataclass(frozen=True)
class Trainer:
    """What a method learns with."""

    frames: Frames
    scenes: Sequence[Scene]
    rng: Generator
    label: str
    on_progress: OnProgress

    def minimise(
        self,
        loss: Callable[..., Tensor],
        draw: Callable[[], list[Tensor]],
        rates: dict[nn.Module, float],
        steps: int,
    ) -> None:
        """Train these modules, each at its own peak learning rate, on the `loss` of each `draw`."""
        device, peaks = self.frames.device, rates.values()
        groups = [
            {"params": own.requires_grad_().train().parameters(), "lr": torch.zeros(()).to(device)}
            for own in rates
        ]
        optimiser = torch.optim.AdamW(groups, fused=True)
        for number in track(range(steps), f"{self.label}: training", steps, self.on_progress):
            done = (number + 0.5) / steps
            for group, peak in zip(optimiser.param_groups, peaks, strict=True):
                group["lr"].fill_(peak * min(done / WARM_UP, (1 - done) / (1 - WARM_UP)))
            batch = draw()
            with torch.enable_grad(), fast_precision(device):
                value = loss(*batch)
            value.backward()
            optimiser.step()
            optimiser.zero_grad()
        for module in rates:
            module.requires_grad_(False).eval()

    def initialise(self, module: nn.Module) -> None:
        """Seeded random weights, drawn without the caller's global generator."""
        for layer in module.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_uniform_(layer.weight, a=5**0.5, generator=self.rng)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)
