"""Figures with their bootstrap intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from .metrics import interval


@dataclass(frozen=True)
class Estimate:
    """A ROC-AUC, or a difference of two, with its bootstrap resamples."""

    value: float
    resamples: np.ndarray

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.resamples - other.resamples)

    @property
    def interval(self) -> tuple[float, float]:
        return interval(self.resamples)

    @property
    def verdict(self) -> str:
        """For a difference."""
        low, high = self.interval
        return "better" if low > 0 else "worse" if high < 0 else "noise"

    def text(self, sign: str = "") -> str:
        low, high = self.interval
        return f"{100 * self.value:{sign}.1f} ({100 * low:{sign}.1f} to {100 * high:{sign}.1f})"


def mean_of(estimates: Sequence[Estimate]) -> Estimate:
    resamples = np.mean([estimate.resamples for estimate in estimates], axis=0)
    return Estimate(fmean(estimate.value for estimate in estimates), resamples)
