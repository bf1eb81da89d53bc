"""Using a frozen backbone's features more than once, since they cost more than a head's step."""

from collections.abc import Callable, Iterator
from itertools import count

import torch
from torch import Generator, Tensor

KEPT_BATCHES = 32


def replayed(draw: Callable[[], list[Tensor]], uses: int, rng: Generator) -> Iterator[list[Tensor]]:
    """Batches mixed from the latest draws, with a new draw for every `uses` of them.

    An item keeps its place in the batch, so that places may have roles.
    """
    first = draw()
    # Channels last, which is how convolutions want them back.
    kept = [
        own.permute(0, 2, 3, 1).expand(KEPT_BATCHES, -1, -1, -1, -1).contiguous() for own in first
    ]
    places = torch.arange(len(first[0]), device=rng.device)
    for drawn in count(1):
        for _ in range(uses):
            filled = min(drawn, KEPT_BATCHES)
            picks = torch.randint(filled, places.shape, generator=rng, device=rng.device)
            yield [store[picks, places].permute(0, 3, 1, 2) for store in kept]
        for store, new in zip(kept, draw(), strict=True):
            store[drawn % KEPT_BATCHES] = new.permute(0, 2, 3, 1)
