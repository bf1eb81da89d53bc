"""Images to batches on a device."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from synth.plumbing.images import Image

from .devices import batch_size


def batches(inputs: Iterable[Image], device: torch.device) -> Iterator[Tensor]:
    """RGB images of one size, as (N, 3, H, W) values from 0 to 255."""
    inputs = iter(inputs)
    for first in inputs:
        rest = islice(inputs, batch_size(device, first.shape[:2]) - 1)
        yield torch.from_numpy(np.stack([first, *rest])).to(device).permute(0, 3, 1, 2).float()
