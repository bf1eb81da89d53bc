"""A dataset's images and masks, at a model's input size and on its device."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from synth.dataset.reader import Dataset
from synth.dataset.schema import Row
from synth.plumbing.images import Image, mask_as_image, resize
from synth.plumbing.jobs import threaded

from ..inspection.inputs import Size, model_input
from ..tensors.batches import batches
from .augment import COVER_STRIDE
from .bank import Bank


@dataclass(frozen=True)
class Frames:
    dataset: Dataset
    size: Size
    device: torch.device

    def input(self, name: str) -> Image:
        return model_input(self.dataset.image(name), self.size)

    def batches(self, rows: Iterable[Row]) -> Iterator[Tensor]:
        return batches(threaded(self.input, [row.file_name for row in rows]), self.device)

    def images(self, rows: Sequence[Row], draws: int) -> Bank:
        return Bank([row.file_name for row in rows], self.input, self.device, draws)

    def covers(self, names: Sequence[str | None], draws: int) -> Bank:
        """Masks as 0–255 coverage of each cell. No name means the whole frame."""
        rows, columns = (side // COVER_STRIDE for side in self.size)

        def read(name: str) -> Image:
            mask = self.dataset.mask(name) if name else np.ones(self.size, bool)
            full = resize(mask_as_image(mask), self.size)
            whole_cells = full[: rows * COVER_STRIDE, : columns * COVER_STRIDE]
            return resize(whole_cells, (rows, columns))[..., None]

        return Bank([name or "" for name in names], read, self.device, draws)
