"""A few numbers by which real and procedural defects can be compared."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..plumbing.images import Image, Mask, as_grey
from ..plumbing.morphology import around
from .tones import depth, to_tones

SURROUND = 40  # pixels


@dataclass(frozen=True)
class Look:
    size: float  # the root of its area, over the root of the part's
    slimness: float  # about its length over its thickness
    contrast: float  # in tones
    darkness: float  # the share of its change that darkens
    salience: float  # its contrast over that of the clean surface's boldest marks of its width

    @classmethod
    def of(cls, clean: Image, defective: Image, mask: Mask, part_area: int) -> "Look":
        window = around(mask, SURROUND)
        before, after = (to_tones(as_grey(image[window]))[..., 0] for image in (clean, defective))
        change, radius = (after - before)[mask[window]], float(depth(mask[window]).max())
        contrast = float(np.percentile(np.abs(change), 80)) + 0.005
        side = min(int(radius), 9) | 1
        marks = np.abs(cv2.blur(before, (side, side)) - cv2.blur(before, (3 * side + 4,) * 2))
        return cls(
            math.sqrt(change.size / part_area),
            max(change.size / (4 * radius**2), 1),
            contrast,
            float((change[change < 0] ** 2).sum() / ((change**2).sum() + 1e-9)),
            contrast / (float(np.percentile(marks[::2, ::2], 99)) + 0.005),
        )

    def likeness(self, other: "Look") -> float:
        """From 0 to 1. Size counts little, since a kind's sizes can be fitted."""
        gaps = (
            math.log(self.size / other.size) / 1.5,
            math.log(self.slimness / other.slimness),
            math.log(self.contrast / other.contrast),
            (self.darkness - other.darkness) / 0.6,
        )
        return math.exp(-sum(gap**2 for gap in gaps) / 2)
