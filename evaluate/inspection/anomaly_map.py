"""An anomaly map that takes little memory, and can be drawn at any size."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from synth.plumbing.images import Floats

from .inputs import Size


@dataclass(frozen=True, eq=False)
class AnomalyMap:
    cells: Floats  # cell i is centred on pixel `stride` × i of the model's input
    stride: int
    input_size: Size

    @classmethod
    def of(cls, values: Floats, stride: int) -> Self:
        """Nothing is lost, since a model's map only interpolates between its cells."""
        return cls(values[::stride, ::stride].copy(), stride, (values.shape[0], values.shape[1]))

    def at(self, size: Size, rows: range | None = None) -> Floats:
        """The map over a photo of this size, or over some of its rows."""
        rows = rows or range(size[0])
        down, across = np.divide(self.input_size, size)
        to_input = [[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2 + down * rows.start]]
        return cv2.warpAffine(
            self.cells,
            np.array(to_input) / self.stride,
            (size[1], len(rows)),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
