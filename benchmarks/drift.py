"""Ordinary changes to a camera's photos, and the false rejects that they add."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

import synth_eval
from synth.plumbing.images import Image, read_image


def _bumped(photo: Image) -> Image:
    height, width = photo.shape[:2]
    pose = cv2.getRotationMatrix2D((width / 2, height / 2), 3, 1)
    pose[:, 2] += (0.01 * width, 0.01 * height)
    return cv2.warpAffine(photo, pose, (width, height), borderMode=cv2.BORDER_REPLICATE)


def _compressed(photo: Image) -> Image:
    as_bgr = np.flip(photo, range(2, photo.ndim))
    encoded = cv2.imencode(".jpg", as_bgr, [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
    return np.flip(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED), range(2, photo.ndim))


DRIFTS: dict[str, Callable[[Image], Image]] = {
    "unchanged": lambda photo: photo,
    "light +15%": lambda photo: cv2.convertScaleAbs(photo, alpha=1.15),
    "light -15%": lambda photo: cv2.convertScaleAbs(photo, alpha=0.85),
    "bump": _bumped,
    "blur": lambda photo: cv2.GaussianBlur(photo, (0, 0), photo.shape[1] / 500),
    "JPEG 70": _compressed,
}


def false_rejects(model: Path, good: Sequence[Path]) -> dict[str, float]:
    """The share of these good photos that is rejected after each change."""
    loaded, shares = synth_eval.load_model(model), {}
    for name, change in DRIFTS.items():
        verdicts = [synth_eval.predict(loaded, change(read_image(path)))[0] for path in good]
        shares[name] = float(np.mean([own.verdict == "defective" for own in verdicts]))
    return shares
