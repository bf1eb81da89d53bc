"""Anomaly maps as pictures."""

import cv2
import numpy as np

from synth.plumbing.images import Floats, Image, as_rgb, resize

MOST_OPAQUE = 0.65


def overlay(image: Image, anomaly_map: Floats, low: float, high: float) -> Image:
    """The image, clear at `low` and coloured from blue through green to red at `high`."""
    level = ((anomaly_map - low) / (high - low)).clip(0, 1).astype(np.float32)
    colours = cv2.applyColorMap((255 * level).astype(np.uint8), cv2.COLORMAP_TURBO)
    colours = resize(cv2.cvtColor(colours, cv2.COLOR_BGR2RGB), image.shape)
    alpha = resize(MOST_OPAQUE * np.minimum(2 * level, 1), image.shape)
    return cv2.blendLinear(colours, as_rgb(image), alpha, 1 - alpha)


def encode_jpeg(image: Image, quality: int = 90) -> bytes:
    pixels = cv2.cvtColor(as_rgb(image), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
