"""Harmless change from photo to photo: what a detector should put up with."""

import math

import cv2
import numpy as np
import simplejpeg
from numpy.random import Generator

from ..plumbing.images import Image, as_grey, as_rgb, resize
from .schema import Variation

SOFTENED, COMPRESSED = 0.4, 0.3  # the shares of views, so that most stay as sharp as the photo
MOST_ENLARGED = 3  # a larger photo's flaws vanish at the working size
SHARPEST = 0.3  # a smaller sigma changes nothing


def vary(image: Image, variation: Variation, rng: Generator) -> Image:
    """The same part, as the camera might see it next time."""
    return drift(move(image, variation, rng), variation, rng)


def move(image: Image, variation: Variation, rng: Generator) -> Image:
    height, width = image.shape[:2]
    if variation.upside_down and rng.random() < 0.5:
        image = cv2.flip(image, -1)
    if variation.mirrored and rng.random() < 0.5:
        image = cv2.flip(image, 1)
    centre = (width - 1) / 2, (height - 1) / 2
    pose = cv2.getRotationMatrix2D(centre, variation.turn * rng.uniform(-1, 1), 1)
    pose[:, 2] += variation.shift * math.sqrt(height * width) * rng.uniform(-1, 1, 2)
    # Not linear, which would blur every view.
    return cv2.warpAffine(
        image, pose, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )


def drift(image: Image, variation: Variation, rng: Generator) -> Image:
    """Other light, focus and compression."""
    gain = 1 + variation.light * rng.uniform(-1, 1)
    tint = 1 + variation.colour * rng.uniform(-1, 1, 3) * _has_colour(image)
    image = cv2.multiply(image, (*(gain * tint), 0))
    if rng.random() < SOFTENED and variation.blur > SHARPEST:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(SHARPEST, variation.blur))
    if rng.random() < COMPRESSED and variation.jpeg < 100:
        quality = int(rng.integers(variation.jpeg, 100))
        image = _compressed(image, quality, min(variation.photo_scale, MOST_ENLARGED))
    return image


def _compressed(image: Image, quality: int, scale: float) -> Image:
    """With the flaws that a JPEG of the photo, at the photo's own size, would leave."""
    photo = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    encoded = simplejpeg.encode_jpeg(as_rgb(photo), quality, "RGB", "420")
    decoded = simplejpeg.decode_jpeg(encoded, "RGB")
    flaws = (decoded if image.ndim == 3 else as_grey(decoded)).astype(np.float32) - photo
    return cv2.add(image, resize(flaws, image.shape), dtype=cv2.CV_8U)


def _has_colour(image: Image) -> bool:
    """A grey camera's light has no tint."""
    return image.ndim == 3 and bool(np.ptp(image[::8, ::8], axis=2).any())
