"""Fitting a recipe's procedural kinds to the real examples."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from statistics import fmean, median

import numpy as np

from ..defects.sampler import Sampler
from ..plumbing.errors import DefectsmithError
from ..plumbing.jobs import Map
from ..recipe.kinds import Defect
from ..recipe.schema import Settings
from .looks import Look

TRIALS = 6  # of each kind
BREADTH = 0.08  # the likeness that every kind is granted, for the types that no example shows
PULL = 0.6  # how far sizes and polarity move towards the examples'
MOST_RESIZED = 3.0


def fitted(sampler: Sampler, examples: Sequence[Look], run: Map) -> Settings:
    defects = dict(sampler.settings.defects)
    drawn = [kind for kind, defect in defects.items() if defect.weight]
    # On the workers: in the caller's process, the effects' library would also import torch.
    for kind, trials in zip(drawn, run(partial(_trials, sampler), drawn), strict=True):
        defects[kind] = _fitted(defects[kind], trials, examples)
    return sampler.settings.model_copy(update={"defects": defects})


def _trials(sampler: Sampler, kind: str) -> list[Look]:
    """How a kind turns out on this part."""
    alone = {"defects": {kind: sampler.settings.defects[kind]}, "defects_per_image": (1, 1)}
    sampler, looks = replace(sampler, settings=sampler.settings.model_copy(update=alone)), []
    for index in range(TRIALS):
        with suppress(DefectsmithError):  # it cannot be seen on this photo
            sample, source = sampler.sample(index), sampler.source_of(index)
            area = int(np.count_nonzero(sampler.part(source).mask))
            clean = sampler.part(source, sample.window).image
            looks.append(Look.of(clean, sample.image, sample.mask, area))
    return looks


def _fitted(defect: Defect, trials: Sequence[Look], examples: Sequence[Look]) -> Defect:
    if not trials:
        return defect.model_copy(update={"weight": defect.weight * BREADTH})
    likeness = np.array([fmean(map(example.likeness, trials)) for example in examples])

    def towards(name: str) -> float:
        """The examples' value over the kind's own. Those that are like it count most."""
        real = np.average(np.log([getattr(e, name) for e in examples]), weights=likeness + 0.01)
        return float(np.exp(real)) / median(getattr(trial, name) for trial in trials)

    # A kind that stands out less than the part's own marks would teach false alarms.
    needed = min(median(example.salience for example in examples), 2)
    boldness = min(median(trial.salience for trial in trials) / needed, 1)
    resize = float(np.clip(towards("size") ** PULL, 1 / MOST_RESIZED, MOST_RESIZED))
    darkness = fmean(example.darkness for example in examples)
    changes = {
        "weight": defect.weight * (BREADTH + float(likeness.mean())) * boldness**2,
        "stand_out": defect.stand_out * float(np.clip(towards("contrast") ** PULL, 0.75, 1.4)),
        "dark_share": defect.dark_share + PULL * (darkness - defect.dark_share),
        "size": _resized(defect.size, resize, 0.001, 2),
        "width": defect.width and _resized(defect.width, resize, 1.5, 512),
        "height": defect.height and _resized(defect.height, resize, 1.5, 512),
    }
    return defect.model_copy(update=changes)


def _resized(span: tuple[float, float], times: float, least: float, most: float) -> tuple:
    return tuple(min(max(end * times, least), most) for end in span)
