"""The training loop: a fixed schedule, and the last weights."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, product

import torch
from torch import Generator, Tensor, nn

from synth.plumbing.jobs import batched, threaded
from synth.plumbing.progress import OnProgress, track

from .augment import nudge
from .data import TrainingData, as_batch
from .device import fast_precision

WARM_UP = 0.1  # of the steps
FIT_BATCH = 8


@dataclass(frozen=True)
class Trainer:
    """What every method's `fit` is given."""

    data: TrainingData
    steps: int
    rng: Generator
    label: str
    on_progress: OnProgress

    def minimise(self, loss: Callable[[], Tensor], rates: dict[nn.Module, float]) -> None:
        """Train these modules, each at its own peak learning rate."""
        groups = [
            {"params": module.requires_grad_().train().parameters(), "lr": rate}
            for module, rate in rates.items()
        ]
        optimiser = torch.optim.AdamW(groups, fused=True)
        for step in track(
            range(self.steps), f"{self.label}: training", self.steps, self.on_progress
        ):
            done = (step + 0.5) / self.steps
            for group, rate in zip(optimiser.param_groups, rates.values(), strict=True):
                group["lr"] = rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
            with fast_precision(self.data.device):
                value = loss()
            value.backward()
            optimiser.step()
            optimiser.zero_grad()
        for module in rates:
            module.requires_grad_(False).eval()

    def over_good_images(
        self, function: Callable[[Tensor], Tensor], passes: int = 1, batch_size: int = FIT_BATCH
    ) -> Iterator[Tensor]:
        """Stream a function of the good images. Passes after the first see them nudged."""
        data = self.data
        jobs = list(product(range(passes), batched(data.good, batch_size)))
        inputs = threaded(data.input, [row.file_name for row in data.good] * passes)
        for repeat, rows in track(jobs, f"{self.label}: fitting", len(jobs), self.on_progress):
            batch = as_batch(list(islice(inputs, len(rows))), data.device)
            batch = nudge(batch, self.rng) if repeat else batch
            with torch.no_grad(), fast_precision(data.device):
                output = function(batch)
            yield output.float()

    def initialise(self, module: nn.Module) -> None:
        """Seeded random weights, drawn without the global generator that other jobs share."""
        for layer in module.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_uniform_(layer.weight, a=5**0.5, generator=self.rng)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)
