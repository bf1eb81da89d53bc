"""A dataset's images and masks, at a model's input size and on its device."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from synth.dataset.reader import Dataset
from synth.dataset.schema import CategoryInfo, Crop, Row, Window
from synth.plumbing.errors import DefectsmithError
from synth.plumbing.images import MIN_SIDE, Image, Mask, as_rgb, mask_as_image, resize
from synth.plumbing.jobs import threaded

from ..calibration.scenes import Collage, Scene
from ..inspection.inputs import Size, input_size, model_input
from ..tensors.batches import batches


@dataclass(frozen=True)
class Frames:
    dataset: Dataset
    category: str
    shape: Size  # of a whole photo, as the model takes it
    device: torch.device

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        category: str,
        scenes: Sequence[Scene],
        largest_size: int,
        device: torch.device,
    ) -> Self:
        info = dataset.manifest.categories[category]
        largest = round(largest_size / math.sqrt(info.crop.share if info.crop else 1))
        size = min(info.size, info.enough_size or info.size, largest)
        return cls(
            dataset, category, input_size(photo_sizes(dataset, category, scenes), size), device
        )

    def size_of(self, window: Window) -> Size:
        """A window's size, when it is scaled as its frame is."""
        share = min((self.info.enough_size or self.info.size) / self.info.size, 1)
        return max(round(share * window.height), MIN_SIDE), max(
            round(share * window.width), MIN_SIDE
        )

    @property
    def info(self) -> CategoryInfo:
        return self.dataset.manifest.categories[self.category]

    @property
    def examples(self) -> list[Row]:
        return self.dataset.select(self.category, "example")

    @property
    def crop(self) -> Crop | None:
        return self.info.crop and self.info.crop.at(self.shape)

    @property
    def size(self) -> Size:
        """Of what the detector sees."""
        return self.crop.shape if self.crop else self.shape

    def input(self, row: Row) -> Image:
        image, own, crop = self.whole(row), self.info.crop, self.crop
        if not (own and crop) or own == crop:
            return model_input(image, self.size)
        # Scaled as a part of its frame, so that the pixels fall where a whole photo's would.
        left, right, above, below = own.margins
        frame = cv2.copyMakeBorder(
            resize(image, own.shape), above, below, left, right, cv2.BORDER_REPLICATE
        )
        return model_input(frame, self.shape)[crop.slices]

    def whole(self, row: Row) -> Image:
        if not isinstance(row, Collage):
            return self.dataset.image(row.file_name)
        source = np.array(as_rgb(self.dataset.image(str(row.source))))
        return _pasted(source, row, lambda piece: as_rgb(self.dataset.image(piece.file_name)))

    def mask(self, row: Row) -> Mask:
        """A defective image's mask, at the size that the detector sees."""

        def read(piece: Row) -> Mask:
            return self.dataset.mask(str(piece.mask_file_name))

        if isinstance(row, Collage):
            mask = _pasted(np.zeros(self.dataset.shape(str(row.source)), bool), row, read)
        else:
            mask = read(row)
        return resize(mask_as_image(mask), self.size) > 0

    def batches(self, rows: Iterable[Row]) -> Iterator[Tensor]:
        return batches(threaded(self.input, rows), self.device)


def photo_sizes(dataset: Dataset, category: str, scenes: Sequence[Scene]) -> list[Size]:
    """Before any crop."""
    crop = dataset.manifest.categories[category].crop
    return [crop.frame] if crop else [dataset.shape(scene.photo.file_name) for scene in scenes]


def _pasted(frame: NDArray, collage: Collage, read: Callable[[Row], NDArray]) -> NDArray:
    for piece in collage.pieces:
        assert piece.window
        place, pixels = frame[piece.window.slices], read(piece)
        if place.shape != pixels.shape:
            raise DefectsmithError(f"{piece.file_name} does not fit its window of {piece.source}.")
        place[:] = pixels
    return frame
