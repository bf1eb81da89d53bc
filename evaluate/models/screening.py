"""Finding the strays among the good photos, before training and again after it."""

from collections.abc import Collection, Sequence

import torch

from ..calibration.scenes import Scene
from ..calibration.strays import Scores, suspects, variants_among
from ..methods.base import Evidence
from .held_out import HeldOut
from .validation import Validation


def strays_by_density(validation: Validation, keep: Sequence[str]) -> list[Scene]:
    if not validation.detector.densities():
        return []
    return _confirmed(suspects(_by_density(validation)), validation, keep)


def strays_after_training(trained: HeldOut, control: HeldOut, keep: Sequence[str]) -> list[Scene]:
    if not trained.detector.densities():  # a rare variant could not be told from a stray
        return []
    scenes = trained.scenes
    photos = [scene.photo for scene in scenes]
    own, untrained = (
        dict(zip(scenes, result.detector.oddness(result.scores(photos)).tolist(), strict=True))
        for result in (trained, control)
    )
    return _confirmed(suspects(own, untrained), trained.validation, keep)


def _confirmed(chosen: list[Scene], validation: Validation, keep: Sequence[str]) -> list[Scene]:
    def rescore(left_out: Collection[Scene], scored: Sequence[Scene]) -> Scores:
        return _oddness(validation, scored, validation.distances_without(left_out, scored))

    chosen = [scene for scene in chosen if not scene.matches(keep)]
    variants = variants_among(chosen, _by_density(validation), rescore) if chosen else []
    return [scene for scene in chosen if scene not in variants]


def _by_density(validation: Validation) -> Scores:
    return _oddness(validation, validation.trainer.scenes, validation.distances)


def _oddness(
    validation: Validation, scenes: Sequence[Scene], distances: dict[str, Evidence]
) -> Scores:
    detector = validation.detector
    scores = [detector.score_of(distances[scene.photo.file_name]) for scene in scenes]
    values = detector.oddness(torch.cat(scores))
    return dict(zip(scenes, values.tolist(), strict=True))
