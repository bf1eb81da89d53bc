"""A mask's outline: moving it onto the photo's edges, and judging whether it lies on any."""

import cv2
import numpy as np

from ..plumbing.images import Mask
from ..plumbing.morphology import dilate, disk, erode, square
from .scene import Scene


def snap_to_edges(scene: Scene, part: Mask) -> Mask:
    depth = cv2.distanceTransform(part.view(np.uint8), cv2.DIST_L2, 3)
    spine = part & (depth >= cv2.dilate(depth, disk(3)))  # keeps thin leads alive
    seeds = ~dilate(part, disk(3)) + 2 * (erode(part, disk(5)) | spine).astype(np.int32)
    # Watershed overwrites the outermost pixels, so it gets a border to spoil.
    padded = cv2.copyMakeBorder(scene.lab, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    basins = cv2.watershed(padded, np.pad(seeds, 1))[1:-1, 1:-1]
    # A pixel on the line between two basins joins the part when it is over halfway there.
    inside = cv2.dilate(scene.contrast, square(3)) + cv2.erode(scene.contrast, square(3))
    return (basins == 2) | ((basins == -1) & part & (2 * scene.contrast >= inside))


def outlined_share(scene: Scene, part: Mask) -> float:
    """How much of the outline is on an edge that is crisp, and well above the backdrop's grain."""
    rim = part & ~erode(part, disk(3))
    if not rim.any():
        return 0
    edge, crispness = (cv2.dilate(of, square(5))[rim] for of in (scene.gradient, scene.crispness))
    grain = np.median(scene.gradient[~part])
    return float(np.mean((edge > max(3 * grain, 1.5)) & (crispness > 0.15 * edge)))


def edges_left_out(scene: Scene, part: Mask) -> float:
    """Of the edges about as strong as the outline, the share that lies away from the mask."""
    rim = part & ~erode(part, disk(3))
    if not rim.any():
        return 1
    strong = scene.gradient > 0.5 * np.median(cv2.dilate(scene.gradient, square(5))[rim])
    return float((~dilate(part, square(9)))[strong].mean()) if strong.any() else 1


def border_share(part: Mask) -> float:
    """How much of the frame's border the mask covers."""
    return float(np.concatenate(_sides(part)).mean())


def fullest_side(part: Mask) -> float:
    """The most that the mask covers of one side of the frame."""
    return float(max(side.mean() for side in _sides(part)))


def _sides(part: Mask) -> list[Mask]:
    return [part[0], part[-1], part[:, 0], part[:, -1]]
