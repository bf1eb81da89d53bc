"""Maps of what may be a defect in a photo: marks, stains, spots and differences from good parts."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..plumbing.images import Floats, Image, as_grey, resize
from ..plumbing.morphology import square
from .overlay import bent_onto, laid_over
from .tones import magnitude, smooth, to_tones, with_channels

NEAREST = 10
STAIN_GROUND = 141  # pixels, across which the surface around a stain is taken


def contrast(image: Image, ground: int) -> Floats:
    """How far each pixel is from the median of a square of this width."""
    return magnitude(smooth(to_tones(image) - to_tones(cv2.medianBlur(image, ground)), 0.8))


def marks(image: Image) -> Floats:
    """Spots and lines, in multiples of what this photo's surface usually shows."""
    change = contrast(image, 9)
    # What runs all along one side of the frame is the part's edge.
    for along, margin in ((0, change.shape[1] // 8), (1, change.shape[0] // 8)):
        line = np.percentile(change, 60, axis=along, keepdims=True)
        line.ravel()[margin:-margin] = 0
        change = np.maximum(change - 2 * cv2.dilate(line, square(5)), 0)
    return change / (np.percentile(change, 75) + 0.004)


def stains(image: Image) -> Floats:
    """Areas too wide for the other cues, which see only their rims."""
    change = smooth(contrast(cv2.pyrDown(cv2.pyrDown(image)), STAIN_GROUND // 4), 2)
    return resize(change / (np.percentile(change, 75) + 0.02), image.shape)


def spots(image: Image, width: int) -> Floats:
    """Marks that no straight line fits into, as one does into threads, grain and edges."""
    grey, lines = cv2.GaussianBlur(as_grey(image), (0, 0), 0.7), []
    for angle in np.linspace(0, np.pi, 12, endpoint=False):
        end = np.rint(width // 2 * np.array([np.cos(angle), np.sin(angle)])).astype(int)
        ends = (width // 2 - end).tolist(), (width // 2 + end).tolist()
        lines.append(cv2.line(np.zeros((width, width), np.uint8), *ends, 1))
    no_dark = np.min([cv2.morphologyEx(grey, cv2.MORPH_CLOSE, line) for line in lines], axis=0)
    no_light = np.max([cv2.morphologyEx(grey, cv2.MORPH_OPEN, line) for line in lines], axis=0)
    # Glints are common on good parts.
    dark, light = to_tones(no_dark) - to_tones(grey), to_tones(grey) - to_tones(no_light)
    change = smooth(np.maximum(dark, 0.5 * light)[..., 0], width / 10)
    return change / (cv2.blur(change, (5 * width, 5 * width)) + np.percentile(change, 75) + 0.01)


def unlike(image: Image, goods: Sequence[Image], turns: bool) -> Floats:
    """How far each pixel is from the good photos', once they are laid over this one."""
    tones = smooth(to_tones(image), 0.8)
    laid = [laid_over(image, good, turns) for good in goods]
    laid.sort(key=lambda other: cv2.norm(as_grey(other), as_grey(image), cv2.NORM_L1))
    distances = []
    for other in laid[:NEAREST]:
        theirs = with_channels(smooth(to_tones(bent_onto(image, other)), 0.8), tones.shape[2])
        theirs += np.median((tones - theirs)[::4, ::4], axis=(0, 1))
        low, high = (np.atleast_3d(f(theirs, square(3))) for f in (cv2.erode, cv2.dilate))
        distances.append(smooth(magnitude(tones - tones.clip(low, high)), 1.5))
    least = np.sort(distances, axis=0)[:2].mean(axis=0)
    return smooth(least, 1) + smooth(least, 4)
