"""The views of a good photo that a density is fitted on: itself, and harmless variations."""

import zlib
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from synth.dataset.schema import Variation
from synth.dataset.variation import vary
from synth.plumbing.images import Image

from ..calibration.choice import LARGE
from ..methods.base import Detector
from ..settings import MethodSettings
from ..tensors.batches import batches
from ..tensors.precision import fast_precision

MOST_PIXELS = 70_000_000  # in all views together; a large frame has many cells by itself


def views_each(settings: MethodSettings, photos: int, pixels: int) -> int:
    """At least one that varies, unless the frames are both large and many."""
    if not settings.views:
        return 1
    fewest = 1 if pixels > LARGE else 2
    wanted = round(min(settings.views, MOST_PIXELS / pixels) / photos)
    return max(min(wanted, settings.most_views_each), fewest)


def views_of(
    image: Image, count: int, variation: Variation, key: str, device: torch.device
) -> Iterator[Tensor]:
    """Batches from one image, itself first and alone. One key always gives the same views."""
    yield from batches([image], device)
    rng = np.random.default_rng(zlib.crc32(key.encode()))
    yield from batches((vary(image, variation, rng) for _ in range(count - 1)), device)


def view_features(detector: Detector, views: Iterator[Tensor]) -> tuple[Tensor, list[Tensor]]:
    """(views, D, h, w) in half precision, and the first view's stages.

    That view is read as a scored photo is.
    """
    stages = detector.trunk(next(views))
    features = [detector.features(stages).half()]
    with fast_precision(detector.device):
        others = [detector.features(detector.trunk(batch)) for batch in views]
    return torch.cat(features + [batch.half() for batch in others]), stages
