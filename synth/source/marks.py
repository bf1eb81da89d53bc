"""Everything that marks one photo, from mask files or annotations, as one mask."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..plumbing.errors import DefectsmithError
from ..plumbing.images import Mask, resize_mask
from .annotations.regions import Annotation, draw
from .mask_files import BLACK, Colour, read_mask, read_object_mask


@dataclass(frozen=True)
class Marks:
    files: tuple[Path, ...] = ()
    annotations: tuple[Annotation, ...] = ()
    ground: Colour | None = BLACK  # None when the files outline the part, and not its defects

    @property
    def source(self) -> Path:
        """The file to name in a message."""
        return self.files[0] if self.files else self.annotations[0].file

    @property
    def is_boxes(self) -> bool:
        """Whether the marks only say roughly where the defects are."""
        kinds = {region.kind for annotation in self.annotations for region in annotation.regions}
        return not self.files and kinds <= {"box", "rectangle"}

    def is_blank(self) -> bool:
        drawn = any(annotation.regions for annotation in self.annotations)
        return not (drawn or any(self._read(path).any() for path in self.files))

    def read(self, shape: tuple[int, ...]) -> Mask:
        """All the marks joined, in the proportions of a photo of this shape."""
        masks = []
        for path in self.files:
            masks.append(self._read(path))
            _check_fit(path, masks[-1].shape, shape)
        for annotation in self.annotations:
            _check_fit(annotation.file, annotation.shape or shape, shape)
            masks.append(draw(annotation, shape))
        finest = max((mask.shape for mask in masks), key=math.prod)
        return np.logical_or.reduce(
            [mask if mask.shape == finest else resize_mask(mask, finest) for mask in masks]
        )

    def _read(self, path: Path) -> Mask:
        return read_object_mask(path) if self.ground is None else read_mask(path, self.ground)


def _check_fit(path: Path, drawn: tuple[int, ...], photo: tuple[int, ...]) -> None:
    if not math.isclose(drawn[1] / drawn[0], photo[1] / photo[0], rel_tol=0.02):
        raise DefectsmithError(
            f"{path}: {drawn[1]}×{drawn[0]} does not fit its {photo[1]}×{photo[0]} image"
        )
