"""Where a category's parts lie in the frame, and how much they turn and move."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ..plumbing.images import Mask
from ..recipe.values import Box

ELONGATED = 1.2  # length over width, from which a part has a direction
ANY_ANGLE = 25  # degrees of spread, beyond which parts are taken to lie any way round
MARGIN = 0.1  # of the part's size


@dataclass(frozen=True)
class Pose:
    """Lengths are fractions of the frame's width or height."""

    box: Box
    angle: float | None  # of the long axis, in radians

    @classmethod
    def of(cls, mask: Mask) -> Self:
        pixels, (height, width) = mask.view(np.uint8), mask.shape
        x, y, across, down = cv2.boundingRect(pixels)
        moments = cv2.moments(pixels)
        axis = complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
        spread = moments["mu20"] + moments["mu02"]
        is_elongated = spread + abs(axis) > ELONGATED**2 * (spread - abs(axis))
        box = x / width, y / height, (x + across) / width, (y + down) / height
        return cls(box, float(np.angle(axis)) / 2 if is_elongated else None)


def turn(poses: Sequence[Pose]) -> float:
    """The standard deviation of the parts' angles, in degrees, or 180 if they lie at any."""
    angles = np.array([pose.angle for pose in poses if pose.angle is not None])
    if 2 * len(angles) <= len(poses):
        return 0
    doubled = np.exp(2j * angles)  # an axis has no front or back
    offsets = np.degrees(np.angle(doubled / doubled.sum())) / 2
    # From a quantile, so that one part that fell over does not excuse every other.
    spread = float(np.quantile(np.abs(offsets), 0.68))
    return 180 if spread > ANY_ANGLE else spread


def shift(poses: Sequence[Pose]) -> tuple[float, float]:
    """The standard deviation of the parts' centres, across and down."""
    boxes = np.array([pose.box for pose in poses])
    across, down = ((boxes[:, :2] + boxes[:, 2:]) / 2).std(axis=0)
    return float(across), float(down)


def reach(poses: Sequence[Pose], degrees: float, moves: float, aspect: float) -> Box:
    """The box that holds every part, with room for the next ones.

    They may turn by `degrees` and move by `moves` of the frame's side more than these did.
    """
    to_square = np.array([math.sqrt(aspect), 1 / math.sqrt(aspect)])  # the same unit on both axes
    boxes = np.array([pose.box for pose in poses]).reshape(-1, 2, 2) * to_square
    sides = np.median(boxes[:, 1] - boxes[:, 0], axis=0)
    swing = np.minimum(sides[::-1] * math.sin(math.radians(min(degrees, 90))), sides.max() - sides)
    # The fewer the photos, the further the next part may lie beyond them all.
    unseen = 4 * np.array(shift(poses)) * to_square / math.sqrt(len(poses))
    margin = np.maximum(np.maximum(swing / 2, moves) + unseen, MARGIN * sides.min())
    corners = np.array([boxes[:, 0].min(axis=0) - margin, boxes[:, 1].max(axis=0) + margin])
    left, top, right, bottom = (corners / to_square).clip(0, 1).ravel().tolist()
    return left, top, right, bottom
