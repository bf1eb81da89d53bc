"""A run's results gathered over seeds and categories, with their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import Self

import numpy as np

from ..options import METHODS, Method
from .estimates import Estimate, mean_of
from .metrics import auroc, resample_images, resampled_auroc
from .records import Details, Result, Run, read_details


@dataclass(frozen=True)
class Entry:
    """One method on one category, over its seeds."""

    category: str
    method: Method
    results: list[Result]
    details: list[Details]
    auroc: Estimate | None
    control_auroc: Estimate | None

    @property
    def gain(self) -> Estimate | None:
        """What the synthetic defects add."""
        return self.auroc - self.control_auroc if self.auroc and self.control_auroc else None

    def mean(self, field: str, of_control: bool = False) -> float | None:
        sources = [result.control if of_control else result for result in self.results]
        values = [getattr(source, field) if source else None for source in sources]
        return None if None in values else fmean(values)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Lift:
    """What the synthetic defects add to a method, as a mean over categories."""

    auroc: Estimate
    caught: tuple[float, float]  # at equal false rejects: by the method, and by its control

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> Self | None:
        gains = [entry.gain for entry in entries if entry.gain]
        if len(gains) < len(entries):
            return None
        own, control = (
            fmean(entry.mean("caught_at_equal_rejects", of_control) or 0 for entry in entries)
            for of_control in (False, True)
        )
        return cls(mean_of(gains), (own, control))


@dataclass(frozen=True)
class Summary:
    folder: Path
    run: Run
    entries: list[Entry]

    @property
    def methods(self) -> list[Method]:
        return [method for method in METHODS if any(e.method == method for e in self.entries)]

    def scored(self, method: Method) -> dict[str, Entry]:
        """The method's entries that have a ROC-AUC, by category."""
        return {e.category: e for e in self.entries if e.method == method and e.auroc}


def summarise(folder: Path, run: Run, stream: int = 0) -> Summary:
    """Test images are resampled alike for every method and run, so differences are paired.

    Seeds are resampled independently for each `stream`, and alike for a method and its control.
    """
    entries = []
    for (category, method), group in groupby(run.results, lambda r: (r.category, r.method)):
        results = list(group)
        details = [read_details(folder, result) for result in results]
        labels = np.array([image.label for image in details[0].test])
        own = [[image.score for image in seed.test] for seed in details]
        estimates = (
            _estimate(labels, scores, category, [stream, METHODS.index(method)])
            for scores in (own, [seed.control_scores for seed in details])
        )
        entries.append(Entry(category, method, results, details, *estimates))
    return Summary(folder, run, entries)


def _estimate(
    labels: np.ndarray, by_seed: Sequence[list[float]], category: str, stream: list[int]
) -> Estimate | None:
    if not all(by_seed) or labels.all() or not labels.any():
        return None
    scores, name = np.array(by_seed), list(category.encode())
    counts = resample_images(labels, np.random.default_rng(name))
    resamples = resampled_auroc(labels, scores, counts, np.random.default_rng(stream + name))
    return Estimate(fmean(auroc(labels, seed) or 0 for seed in scores), resamples)
