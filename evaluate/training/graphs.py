"""Replaying a training step on a CUDA card, which runs it far faster than Python can ask."""

from collections.abc import Callable

import torch
from torch import Tensor

Step = Callable[[list[Tensor]], None]

PLAIN_STEPS = 3  # before recording, so that the optimiser and cuDNN have settled


class Recorded:
    """A step whose batches keep their shapes, and which never waits for the card."""

    def __init__(self, step: Step, device: torch.device) -> None:
        self._step, self._device, self._calls = step, device, 0
        self._stream, self._graph = torch.cuda.Stream(device), torch.cuda.CUDAGraph()
        self._slots: list[Tensor] = []

    def __call__(self, batch: list[Tensor]) -> None:
        self._calls += 1
        with torch.cuda.device(self._device):
            if self._calls <= PLAIN_STEPS:
                self._stream.wait_stream(torch.cuda.current_stream())
                with torch.cuda.stream(self._stream):
                    self._step(batch)
                torch.cuda.current_stream().wait_stream(self._stream)
                return
            if not self._slots:
                self._slots = [tensor.clone() for tensor in batch]
                with torch.cuda.graph(self._graph, stream=self._stream):
                    self._step(self._slots)
            for slot, tensor in zip(self._slots, batch, strict=True):
                slot.copy_(tensor)
            self._graph.replay()
