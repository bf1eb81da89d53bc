"""Images to draw crops from."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from synth.plumbing.jobs import threaded

from ..inspection.inputs import Size
from ..tensors.devices import spare_bytes
from .augment import crop


class Bank:
    """Arrays by index: held on the device as bytes, or else read from disk when asked for.

    They are held when they fit, and when the `draws` to come outnumber them.
    """

    def __init__(
        self,
        names: Sequence[Any],
        read: Callable[[Any], np.ndarray],
        device: torch.device,
        draws: int,
    ) -> None:
        self.names, self._read, self.device = names, read, device
        self._shape = read(names[0]).shape
        fits = len(names) * math.prod(self._shape) <= spare_bytes(device)
        self._held = self._load(names) if fits and draws > len(names) else None

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, indexes: Tensor) -> Tensor:
        """(N, C, H, W), uint8."""
        if self._held is None:
            return self._load([self.names[n] for n in indexes.tolist()])
        return self._held[indexes]

    def crops(self, indexes: Tensor, corners: Tensor, size: Size) -> Tensor:
        """As `crop(self[indexes], ...)`, without copying whole frames."""
        if self._held is not None:
            return crop(self._held, corners, size, indexes)

        def read_crop(job: tuple[int, list[int]]) -> np.ndarray:
            index, (top, left) = job
            return self._read(self.names[index])[top : top + size[0], left : left + size[1]].copy()

        jobs = zip(indexes.tolist(), corners.tolist(), strict=True)
        return self._on_device(np.stack(list(threaded(read_crop, jobs))))

    def _load(self, names: Sequence[Any]) -> Tensor:
        stack = np.empty((len(names), *self._shape), np.uint8)
        for number, array in enumerate(threaded(self._read, names)):
            stack[number] = array
        return self._on_device(stack)

    def _on_device(self, stack: np.ndarray) -> Tensor:
        return torch.from_numpy(stack).to(self.device).permute(0, 3, 1, 2)
