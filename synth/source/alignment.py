"""Laying one photo over another that was taken from nearly the same place."""

import cv2
import numpy as np

from ..plumbing.images import Floats

MOST_STRETCH = 0.08  # how far a turn, a zoom or a shear may move a point, per unit of distance
MOST_SHIFT = 0.15  # of the frame
STEPS_FROM_SHIFT, STEPS_FROM_GUESS = 6, 3
SETTLED = 0.05  # pixels


def band(image: Floats, finest: float, coarsest: float) -> Floats:
    """The detail between two scales, in pixels."""
    return blurred(image, finest) - blurred(image, coarsest)


def evened(grey: Floats) -> Floats:
    """Fine detail at an even contrast, so that no single edge outweighs the rest."""
    detail = band(grey, 0.8, 2.5)
    return detail / np.sqrt(cv2.blur(detail * detail, (7, 7)) + 1)


def blurred(image: Floats, sigma: float) -> Floats:
    width = 2 * round(2.5 * sigma) + 1
    return cv2.GaussianBlur(image, (width, width), sigma)


def warped(image: Floats, motion: Floats) -> Floats:
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, motion, image.shape[1::-1], None, flags, cv2.BORDER_REPLICATE)


def overlap(shape: tuple[int, ...], motion: Floats, margin: int) -> tuple[slice, slice]:
    """The rows and columns that both photos show."""
    height, width = shape[:2]
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]])
    moves = corners @ motion[:, :2].T + motion[:, 2] - corners
    left, top = np.ceil(np.maximum(-moves.min(0), 0)).astype(int) + margin
    right, bottom = np.ceil(np.maximum(moves.max(0), 0)).astype(int) + margin
    return slice(top, max(height - bottom, 0)), slice(left, max(width - right, 0))


def rescaled(motion: Floats, factor: float) -> Floats:
    """The same motion, for images that are `factor` times as large."""
    return motion * np.array([1, 1, factor], np.float32)


def taper(shape: tuple[int, ...]) -> Floats:
    """Fades an image towards its border, which would otherwise dominate its spectrum."""
    return cv2.createHanningWindow(shape[1::-1], cv2.CV_32F).astype(np.float32, copy=False)


def find_motion(fixed: Floats, moving: Floats, guess: Floats | None = None) -> Floats | None:
    """The small affine map from one grey image to the other, if there is one."""
    fixed, moving = evened(fixed), evened(moving)
    if guess is None:
        return _refine(fixed, moving, _best_shift(fixed, moving), STEPS_FROM_SHIFT)
    return _refine(fixed, moving, guess, STEPS_FROM_GUESS)


def _best_shift(fixed: Floats, moving: Floats) -> Floats:
    """Phase correlation, which a repeating pattern does not mislead."""
    window = taper(fixed.shape)
    cross = np.fft.rfft2(moving * window) * np.fft.rfft2(fixed * window).conj()
    strength = np.abs(cross)
    fits = np.fft.irfft2(cross / (strength + np.median(strength) * 4 + 1e-6), fixed.shape)
    down, across = (round(MOST_SHIFT * side) for side in fixed.shape)
    near = np.roll(fits, (down, across), (0, 1))[: 2 * down + 1, : 2 * across + 1]
    y, x = divmod(int(near.argmax()), near.shape[1])
    return np.array([[1, 0, x - across], [0, 1, y - down]], np.float32)


def _refine(fixed: Floats, moving: Floats, motion: Floats, steps: int) -> Floats | None:
    """Lucas-Kanade steps. OpenCV's ECC does the same, in several times as long."""
    inside = overlap(fixed.shape, motion, margin=2)
    y, x = (axis.astype(np.float32) for axis in np.ogrid[inside])
    dx, dy = (cv2.Sobel(fixed, -1, *order, ksize=1)[inside] / 2 for order in ((1, 0), (0, 1)))
    slopes = np.stack([dx * x, dx * y, dx, dy * x, dy * y, dy, fixed[inside]]).reshape(7, -1)
    solver = np.linalg.pinv((slopes @ slopes.T).astype(float), 1e-12)
    for _ in range(steps):
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        moved = cv2.warpAffine(moving, motion, fixed.shape[::-1], None, flags)[inside]
        *change, gain = solver @ (slopes @ moved.ravel())
        if gain < 0.3:
            return None
        step = np.reshape(change, (2, 3)).astype(np.float32) / np.float32(gain)
        motion = motion - motion[:, :2] @ step
        if np.abs(motion[:, :2] - np.eye(2)).max() > MOST_STRETCH:
            return None
        if (np.abs(step) @ [*fixed.shape[::-1], 1]).max() < SETTLED:
            break
    return motion
