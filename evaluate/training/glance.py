"""A bounded look at the good photos and their masks, in the poses that parts will take."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle, islice

import numpy as np
from torch import Tensor

from synth.dataset.variation import move
from synth.plumbing.images import mask_as_image, resize
from synth.plumbing.jobs import spread

from ..calibration.scenes import Scene
from ..tensors.batches import batches
from .frames import Frames
from .trainer import Trainer

FEWEST, MOST = 2, 100
MASK_PIXELS = 30_000_000
SURFACE_AREA, SURFACE_EDGE = 0.5, 0.1  # shares of the frame, and of its edge


def glance_at_photos(trainer: Trainer, pixels: int) -> Iterator[Tensor]:
    frames, rng = trainer.frames, np.random.default_rng(trainer.rng.initial_seed())
    photos = (frames.input(scene.photo) for scene in _scenes(trainer, pixels))
    return batches((move(photo, frames.info.variation, rng) for photo in photos), frames.device)


def glance_at_masks(trainer: Trainer) -> Iterator[Tensor]:
    """(N, 1, H, W). A photo with no mask counts as all part."""
    frames, rng = trainer.frames, np.random.default_rng(trainer.rng.initial_seed())

    def read(scene: Scene) -> np.ndarray:
        name = scene.photo.object_mask
        mask = frames.dataset.mask(name) if name else np.ones(frames.size, bool)
        moved = move(resize(mask_as_image(mask), frames.size), frames.info.variation, rng)
        return (moved > 127)[..., None]

    return batches(map(read, _scenes(trainer, MASK_PIXELS)), frames.device)


def shows_a_surface(frames: Frames, scenes: Sequence[Scene]) -> bool:
    """Whether the part fills most of the frame and runs out of it, as a web or a plank does."""
    names = [scene.photo.object_mask for scene in spread(scenes, 16)]
    masks = [frames.dataset.mask(name) for name in names if name] or [np.ones((3, 3), bool)]
    area = np.mean([mask.mean() for mask in masks])
    edge = np.mean([np.concatenate([m[0], m[-1], m[:, 0], m[:, -1]]).mean() for m in masks])
    return bool(area > SURFACE_AREA and edge > SURFACE_EDGE)


def _scenes(trainer: Trainer, pixels: int) -> Iterator[Scene]:
    count = min(max(pixels // math.prod(trainer.frames.size), FEWEST), MOST)
    return islice(cycle(spread(trainer.scenes, count)), count)
