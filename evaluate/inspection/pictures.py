"""Anomaly maps and verdicts as pictures."""

import math

import cv2
import numpy as np
import simplejpeg

from synth.plumbing.images import Floats, Image, as_rgb

from .verdicts import Prediction

MOST_OPAQUE = 0.65
PIXELS_PER_BAND = 2**20
_WHITE = (255, 255, 255)
_VERDICT_COLOURS = {"good": (20, 130, 60), "defective": (210, 35, 30)}


def overlay(image: Image, values: Floats, low: float, high: float) -> Image:
    """The image, clear at `low` and coloured from blue through green to red at `high`."""
    level = ((values - low) / (high - low)).clip(0, 1).astype(np.float32)
    colours = cv2.applyColorMap((255 * level).astype(np.uint8), cv2.COLORMAP_TURBO)
    alpha = MOST_OPAQUE * np.minimum(2 * level, 1)
    colours = cv2.cvtColor(colours, cv2.COLOR_BGR2RGB)
    return cv2.blendLinear(colours, as_rgb(image), alpha, 1 - alpha)


def draw_prediction(photo: Image, prediction: Prediction, heat_range: tuple[float, float]) -> Image:
    """Paints the map, the outlines and the verdict. An RGB photo is painted over in place."""
    picture, (height, width) = as_rgb(photo), prediction.size
    step = max(PIXELS_PER_BAND // width, 1)  # in bands, so that a huge photo needs no copies
    for top in range(0, height, step):
        values = prediction.anomalies.at(prediction.size, range(top, min(top + step, height)))
        picture[top : top + step] = overlay(picture[top : top + step], values, *heat_range)
    scale = math.sqrt(height * width) / 700
    pen = math.ceil(2 * scale)
    outlines = [region.outline for region in prediction.regions]
    cv2.polylines(picture, outlines, True, _WHITE, pen, cv2.LINE_AA)

    sign = ">" if prediction.verdict == "defective" else "<="
    text = f"{prediction.verdict}: {prediction.score:.3g} {sign} {prediction.threshold:.3g}"
    if prediction.camera_changes:
        text += " (camera changed?)"
    font = cv2.FONT_HERSHEY_SIMPLEX, max(0.8 * scale, 0.25)
    (length, rise), _ = cv2.getTextSize(text, *font, pen)
    corner = (length + rise, 2 * rise)
    cv2.rectangle(picture, (0, 0), corner, _VERDICT_COLOURS[prediction.verdict], cv2.FILLED)
    cv2.putText(picture, text, (rise // 2, 3 * rise // 2), *font, _WHITE, pen, cv2.LINE_AA)
    return picture


def encode_jpeg(image: Image, quality: int = 90) -> bytes:
    return simplejpeg.encode_jpeg(as_rgb(image), quality, "RGB", "420")
