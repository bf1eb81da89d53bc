"""Brightness as a logarithm, in which a change of light is a sum."""

import cv2
import numpy as np

from ..defects.optics import as_pixels
from ..plumbing.images import Floats, Image, Mask

BLACK = 20  # grey levels added first, or the noise in shadows would outweigh every defect
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + BLACK)


def to_tones(image: Image) -> Floats:
    """Always (H, W, channels)."""
    return np.atleast_3d(cv2.LUT(np.ascontiguousarray(image), _LOGARITHMS))


def to_pixels(tones: Floats) -> Image:
    return as_pixels(np.exp(tones) - BLACK)


def with_channels(tones: Floats, count: int) -> Floats:
    """A category may mix grey and colour photos."""
    if tones.shape[2] == count:
        return tones
    return tones.mean(2, keepdims=True) if count == 1 else tones.repeat(count, 2)


def smooth(field: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(field, (0, 0), sigma).reshape(field.shape)


def magnitude(tones: Floats) -> Floats:
    """The root mean square over the channels."""
    return np.sqrt(np.einsum("ijk,ijk->ij", tones, tones) / tones.shape[2])


def filled(tones: Floats, known: Mask) -> Floats:
    """A smooth sheet that follows the known pixels and spans the rest."""
    return _filled(tones * known[..., None], known.astype(np.float32))


def _filled(sums: Floats, weights: Floats) -> Floats:
    if max(weights.shape) <= 2:
        return np.zeros_like(sums) + sums.sum((0, 1)) / max(weights.sum(), np.float32(1e-6))
    coarse = _filled(np.atleast_3d(cv2.pyrDown(sums)), cv2.pyrDown(weights))
    coarse = np.atleast_3d(cv2.pyrUp(coarse, dstsize=weights.shape[::-1]))
    sums, weights = smooth(sums, 1.2), smooth(weights, 1.2)[..., None]
    return (sums + 0.1 * coarse) / (weights + 0.1)


def depth(mask: Mask) -> Floats:
    """Each pixel's distance from the nearest one outside the mask."""
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3).clip(0, max(mask.shape))
