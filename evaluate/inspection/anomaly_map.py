"""An anomaly map that takes little memory, and can be drawn at any size."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from synth.dataset.schema import Crop
from synth.plumbing.images import Floats

from .inputs import Size


@dataclass(frozen=True, eq=False)
class AnomalyMap:
    cells: Floats  # cell i is centred on pixel `stride` × i of the crop
    stride: int
    crop: Crop  # of the model's input; beyond it the map is at its lowest

    @classmethod
    def of(cls, values: Floats, stride: int, crop: Crop | None = None) -> Self:
        """Nothing is lost, since a model's map only interpolates between its cells."""
        crop = crop or Crop.whole(values.shape)
        return cls(values[crop.slices][::stride, ::stride].copy(), stride, crop)

    def at(self, size: Size, rows: range | None = None) -> Floats:
        """The map over a photo of this size, or over some of its rows."""
        rows, crop = rows or range(size[0]), self.crop
        down, across = np.divide(crop.frame, size)
        left, top = (across - 1) / 2 - crop.x, (down - 1) / 2 + down * rows.start - crop.y
        values = cv2.warpAffine(
            self.cells,
            np.array([[across, 0, left], [0, down, top]]) / self.stride,
            (size[1], len(rows)),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        ys, xs = top + down * np.arange(len(rows)), left + across * np.arange(size[1])
        values[(ys < -0.5) | (ys > crop.height - 0.5)] = self.cells.min()
        values[:, (xs < -0.5) | (xs > crop.width - 0.5)] = self.cells.min()
        return values
