"""Laying a good photo's part over another photo's, at whatever angle each lies."""

import math
from contextlib import suppress

import cv2
import numpy as np

from ..plumbing.images import Floats, Image, as_grey, resize, working_shape

ROUGH_SIZE = 64


def laid_over(image: Image, good: Image, turns: bool) -> Image:
    return moved(good, motion_to(image, good, turns), image.shape)


def bent_onto(image: Image, laid: Image) -> Image:
    """Follows a print or a lead that lies a little off. It is too stiff to follow a defect."""
    if min(image.shape[:2]) < ROUGH_SIZE:
        return laid
    finder = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow = cv2.blur(finder.calc(as_grey(image), as_grey(laid), None), (21, 21))
    flow += np.indices(image.shape[:2], np.float32)[::-1].transpose(1, 2, 0)
    return cv2.remap(laid, flow, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def moved(image: np.ndarray, motion: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """`motion` leads from the result's pixels to the image's."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, motion, shape[1::-1], None, flags, cv2.BORDER_REPLICATE)


def motion_to(image: Image, good: Image, turns: bool) -> Floats:
    """The affine map from a photo's pixels to the same places in a good photo."""
    shape = working_shape(image.shape, ROUGH_SIZE)
    fixed, moving = (resize(as_grey(i), shape).astype(np.float32) for i in (image, good))
    motion = _rough_motion(fixed, moving) if turns else np.eye(2, 3, dtype=np.float32)
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-4)
    with suppress(cv2.error):  # they have too little in common, as when the part is missing
        rigid = cv2.MOTION_EUCLIDEAN
        motion = cv2.findTransformECC(fixed, moving, motion.copy(), rigid, until, None, 3)[1]

    def enlarging(full: Image) -> np.ndarray:
        x, y = full.shape[1] / shape[1], full.shape[0] / shape[0]
        return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])

    whole = enlarging(good) @ np.vstack([motion, [0, 0, 1]]) @ np.linalg.inv(enlarging(image))
    return whole[:2].astype(np.float32)


def _rough_motion(fixed: Floats, moving: Floats) -> Floats:
    """The best turn about the middle of what differs from the backdrop."""
    weights = [np.abs(grey - np.median(grey)) ** 2 + 1e-6 for grey in (fixed, moving)]
    own, other = (
        np.array([m["m10"], m["m01"]]) / m["m00"] for m in (cv2.moments(w) for w in weights)
    )

    def motion(angle: float) -> Floats:
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        return np.column_stack([turn, other - turn @ own]).astype(np.float32)

    guesses = map(motion, np.linspace(0, 2 * math.pi, 48, endpoint=False))
    return min(guesses, key=lambda guess: cv2.norm(fixed, moved(moving, guess, fixed.shape)))
