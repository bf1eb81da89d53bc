"""The views of a good photo that a density is fitted on: itself, and copies turned a little."""

import zlib
from collections.abc import Iterator

import torch
from torch import Tensor

from ..methods.base import Detector
from ..settings import MethodSettings
from ..tensors.devices import batch_size
from ..tensors.precision import fast_precision
from ..training.augment import nudge

MOST_PIXELS_EACH = 4096**2  # in one photo's views; a large frame has many cells by itself


def views_each(settings: MethodSettings, photos: int, pixels: int) -> int:
    wanted = min(round(settings.views / photos), settings.most_views_each)
    return max(min(wanted, MOST_PIXELS_EACH // pixels), 1)


def views_of(image: Tensor, count: int, settings: MethodSettings, key: str) -> Iterator[Tensor]:
    """Batches from one (1, 3, H, W) image, itself first. One key always gives the same views."""
    yield image
    rng = torch.Generator(image.device).manual_seed(zlib.crc32(key.encode()))
    step = batch_size(image.device, (image.shape[2], image.shape[3]))
    for left in range(count - 1, 0, -step):
        yield nudge(image.expand(min(left, step), -1, -1, -1), rng, settings.turn, settings.shift)


def view_features(detector: Detector, image: Tensor, count: int, key: str) -> Tensor:
    """(count, D, h, w), in half precision. The first view is read as a scored photo is."""
    views = views_of(image, count, detector.settings, key)
    features = [detector.features(detector.trunk(next(views))).half()]
    with fast_precision(image.device):
        others = [detector.features(detector.trunk(batch)) for batch in views]
    return torch.cat(features + [batch.half() for batch in others])
