"""A category's images as tensors."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median_low

import numpy as np
import torch
from torch import Tensor

from synth.dataset.reader import Dataset
from synth.dataset.schema import Row
from synth.plumbing.errors import DefectsmithError
from synth.plumbing.images import Image, as_rgb, mask_as_image, resize
from synth.plumbing.jobs import threaded

from ..production.threshold import held_out_count
from .device import free_bytes

Shape = tuple[int, int]

COVER_STRIDE = 4  # masks are kept as the share of each cell of this size that they cover


class Bank:
    """Arrays by index: held on the device as bytes, or else read from disk when asked for.

    They are held when they fit, and when the `draws` to come outnumber them.
    """

    def __init__(
        self,
        names: Sequence[str],
        read: Callable[[str], np.ndarray],
        device: torch.device,
        draws: int,
    ) -> None:
        self.names, self._read, self.device = names, read, device
        self._shape = read(names[0]).shape
        fits = len(names) * math.prod(self._shape) <= free_bytes(device)
        self._held = self._load(names) if fits and draws > len(names) else None

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, indexes: Tensor) -> Tensor:
        """(N, C, H, W), uint8."""
        if self._held is None:
            return self._load([self.names[n] for n in indexes.tolist()]).permute(0, 3, 1, 2)
        return self._held.index_select(0, indexes).permute(0, 3, 1, 2)

    def _load(self, names: Sequence[str]) -> Tensor:
        stack = np.empty((len(names), *self._shape), np.uint8)
        for number, array in enumerate(threaded(self._read, names)):
            stack[number] = array
        return torch.from_numpy(stack).to(self.device)


@dataclass(frozen=True)
class Split:
    """A category's rows. A synthetic image always stays with the good image it was made from."""

    good: list[Row]
    synthetic: list[Row]
    held_out: list[Row]
    held_out_synthetic: list[Row]
    test: list[Row]


def split_rows(dataset: Dataset, category: str, false_reject: float, seed: int) -> Split:
    rows = dataset.select(category, "train")
    count = held_out_count(category, len(rows), false_reject)
    # Copies of one photo move together, or the threshold would come from images already seen.
    digests = list(dict.fromkeys(dataset.checksums[row.file_name] for row in rows))
    if len(digests) < len(rows):
        count = held_out_count(f"{category}, copies aside,", len(digests), false_reject)
    aside = {digests[n] for n in np.random.default_rng(seed).permutation(len(digests))[:count]}

    def is_aside(row: Row) -> bool:
        return dataset.checksums[row.source or row.file_name] in aside

    synthetic = dataset.select(category, "synthetic")
    return Split(
        [row for row in rows if not is_aside(row)],
        [row for row in synthetic if not is_aside(row)],
        list({dataset.checksums[row.file_name]: row for row in rows if is_aside(row)}.values()),
        [row for row in synthetic if is_aside(row)],
        dataset.select(category, "test"),
    )


def usual_shape(dataset: Dataset, rows: Sequence[Row]) -> Shape:
    """The shape with the median proportions. A model stretches other images to it."""
    shapes = (dataset.shape(row.file_name) for row in rows)
    return median_low((height / width, (height, width)) for height, width in shapes)[1]


def model_input(image: Image, shape: Shape) -> Image:
    return as_rgb(resize(image, shape))


def as_batch(images: Sequence[Image], device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack(images)).to(device).permute(0, 3, 1, 2).float()


@dataclass(frozen=True)
class TrainingData:
    """The rows that a method may learn from: never test or held-out ones."""

    dataset: Dataset
    good: Sequence[Row]
    synthetic: Sequence[Row]
    shape: Shape
    device: torch.device

    def input(self, name: str) -> Image:
        return model_input(self.dataset.image(name), self.shape)

    def images(self, rows: Sequence[Row], draws: int) -> Bank:
        return Bank([row.file_name for row in rows], self.input, self.device, draws)

    def covers(self, names: Sequence[str | None], draws: int) -> Bank:
        """Masks as 0–255 coverage of each cell. No name means the whole frame."""
        rows, columns = (side // COVER_STRIDE for side in self.shape)

        def read(name: str) -> Image:
            mask = self.dataset.mask(name) if name else np.ones(self.shape, bool)
            full = resize(mask_as_image(mask), self.shape)
            whole_cells = full[: rows * COVER_STRIDE, : columns * COVER_STRIDE]
            return resize(whole_cells, (rows, columns))[..., None]

        return Bank([name or "" for name in names], read, self.device, draws)

    def twins(self) -> Tensor:
        """For each synthetic image, the index of the good image it was made from."""
        numbers = {row.file_name: number for number, row in enumerate(self.good)}
        return torch.tensor(
            [numbers[str(row.source)] for row in self.synthetic], device=self.device
        )

    def require_synthetic(self) -> None:
        if not self.synthetic:
            raise DefectsmithError(
                f"{self.good[0].category} has too few synthetic images to train on. "
                "Generate it with a higher --count."
            )
