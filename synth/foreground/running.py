"""A part that runs through the frame, as a plank or a cable does: all but its backdrop."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ..plumbing.images import Floats, Image, Mask, resize_mask
from ..plumbing.morphology import Regions, closed, disk, opened
from .outline import border_share, fullest_side, outlined_share, snap_to_edges
from .scene import Scene, in_lab

CORNER = 3  # pixels
SAME_COLOUR = 12  # distance in Lab
EXPOSURE_SLACK = 60  # how far the backdrop's colour may drift between photos
COLOURS_TRIED = 3
CLEAR_PHOTOS = 0.75  # share in which the part must be plain to see
THROUGH_PHOTOS = 0.3  # share in which it must run through; the others may show its end


@dataclass(frozen=True)
class Running:
    backdrop: Floats  # its colour in Lab

    @classmethod
    def learn(cls, labs: Sequence[Image]) -> Self | None:
        """However wide the part is, some corner shows the backdrop, so try the corners' colours."""
        for colour in _commonest(np.concatenate(list(map(_corners, labs)))):
            if (running := cls(colour))._explains(labs):
                return running
        return None

    def __call__(self, image: Image) -> Mask:
        """The whole frame when in doubt, since that hides no defect."""
        if found := self._find(in_lab(image)):
            return resize_mask(snap_to_edges(*found), image.shape)
        return np.ones(image.shape[:2], bool)

    def _explains(self, labs: Sequence[Image]) -> bool:
        unclear = not_through = 0
        for found in map(self._find, labs):
            unclear += not found
            not_through += not (found and _runs_through(found[1]))
            if unclear > (1 - CLEAR_PHOTOS) * len(labs):
                return False
            if not_through > (1 - THROUGH_PHOTOS) * len(labs):
                return False
        return True

    def _find(self, lab: Image) -> tuple[Scene, Mask] | None:
        corners = _corners(lab)
        distances = np.linalg.norm(corners - self.backdrop, axis=1)
        if distances.min() > EXPOSURE_SLACK:
            return None
        scene = Scene(lab, corners[distances.argmin()])
        odd = _unlike_backdrop(scene)
        pieces = Regions(opened(~_reaching_a_corner(~odd), disk(3)))
        if len(pieces.areas) == 1:
            return scene, np.zeros_like(odd)
        part = pieces.labels == 1 + pieces.areas[1:].argmax()
        return (scene, part) if _is_clear(scene, part, odd) else None


def _corners(pixels: np.ndarray) -> Floats:
    """The mean of a small patch in each corner."""
    ends = (slice(CORNER), slice(-CORNER, None))
    return np.array([pixels[y, x].mean(axis=(0, 1)) for y in ends for x in ends], np.float32)


def _commonest(colours: Floats) -> list[Floats]:
    found: list[Floats] = []
    while len(colours) and len(found) < COLOURS_TRIED:
        alike = np.linalg.norm(colours[:, None] - colours, axis=2) < SAME_COLOUR
        group = alike[alike.sum(axis=1).argmax()]
        found.append(colours[group].mean(axis=0))
        colours = colours[~group]
    return found


def _unlike_backdrop(scene: Scene) -> Mask:
    """Whatever is far from the backdrop's colour, and the crisp edges of what is nearer."""
    margin = scene.contrast[scene.margin]
    noise = 1 + 8 * np.quantile(margin, 0.12)
    off = scene.contrast > noise
    if not off.any():
        return off
    strong = float(np.quantile(scene.contrast[off][::7], 0.9))
    grain = float(np.median(scene.gradient[scene.margin & ~off]))
    crisp = scene.crispness > max(3 * grain, 0.02 * strong, 0.6)
    return closed(off & (crisp | (scene.contrast > 0.4 * strong)), disk(3))


def _reaching_a_corner(mask: Mask) -> Mask:
    """A streak in the part may have the backdrop's colour, but it does not reach a corner."""
    regions, corners = Regions(mask), np.zeros_like(mask)
    patch = np.r_[:CORNER, -CORNER:0]
    corners[np.ix_(patch, patch)] = True
    return regions.select(regions.overlap(corners) > 0)


def _is_clear(scene: Scene, part: Mask, odd: Mask) -> bool:
    """One piece on a real outline, with nothing of note beside it."""
    area = np.count_nonzero(part)
    if np.count_nonzero(odd & ~part) > 0.1 * min(area, 2 * (part.size - area)):
        return False
    if outlined_share(scene, part) < 0.85:
        return False
    # In a pattern, the corner's colour comes back all over what was taken for the part.
    if np.quantile(scene.contrast[part], 0.25) < 3 * np.median(scene.contrast[~part]) + 3:
        return False
    if border_share(part) > 0.8:  # a mere corner may be one cell of a pattern
        return False
    if fullest_side(part) < 0.98:
        return True
    # With backdrop on one side only, either could be the part: it must be larger and no plainer.
    roughness, grain = (np.median(scene.gradient[::2, ::2][m[::2, ::2]]) for m in (part, ~part))
    return bool(2 * area > part.size and grain < 1.5 * roughness)


def _runs_through(part: Mask) -> bool:
    """Whether it spans the frame, and meets the border along about twice its width."""
    span = max(part.any(axis=0).mean(), part.any(axis=1).mean())
    width = 2 * cv2.distanceTransform(np.pad(part, 1).view(np.uint8), cv2.DIST_L2, 3).max()
    return bool(span > 0.8 and border_share(part) * 2 * sum(part.shape) > 1.4 * width)
