"""A run's results gathered over seeds and categories, with their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import fmean

import numpy as np

from ..options import CONTROL, METHODS, Method
from .metrics import interval, resample_images, resampled_auroc
from .records import Details, Result, Run, read_details

NO_VALUE = "–"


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


@dataclass(frozen=True)
class Entry:
    """One method on one category, over its seeds."""

    category: str
    method: Method
    results: list[Result]
    details: list[Details]
    auroc: Estimate | None

    def mean(self, field: str) -> float | None:
        values = [getattr(result, field) for result in self.results]
        return None if None in values else fmean(values)


@dataclass(frozen=True)
class Summary:
    folder: Path
    run: Run
    entries: list[Entry]

    @property
    def methods(self) -> list[Method]:
        return [method for method in METHODS if any(e.method == method for e in self.entries)]

    def aurocs(self, method: Method) -> dict[str, Estimate]:
        return {e.category: e.auroc for e in self.entries if e.method == method and e.auroc}

    def table(self) -> tuple[list[str], list[list[str]]]:
        header = ["category", "method", "ROC-AUC (95% interval)", "vs control", "pixel AUROC"]
        header += ["AUPRO", "good rejected", "defects caught", "seconds"]
        fields = ("pixel_auroc", "aupro", "good_rejected", "defects_caught")
        control, rows = self.aurocs(CONTROL), []
        for entry in self.entries:
            score, base = entry.auroc, control.get(entry.category)
            gain = score - base if score and base and entry.method != CONTROL else None
            rows.append(
                [
                    entry.category,
                    method_name(entry.method),
                    score.text() if score else NO_VALUE,
                    f"{100 * gain.value:+.1f}" if gain else NO_VALUE,
                    *(percent(entry.mean(field)) for field in fields),
                    f"{entry.mean('seconds'):.0f}",
                ]
            )
        return header, rows

    def answers(self) -> list[str]:
        """The run in plain sentences."""
        lines = []
        for method in self.methods:
            if own := self.aurocs(method):
                mean = mean_of(list(own.values())).text()
                lines.append(
                    f"{method_name(method)}: mean ROC-AUC {mean} over {_categories(len(own))}."
                )
                if method != CONTROL:
                    lines[-1] += self._against_control(own)
        for entry in self.entries:
            if entry.auroc is None:
                line = (
                    f"{entry.category}, {entry.method}: "
                    "ROC-AUC needs real defects and real good parts to test on."
                )
                if (synthetic := entry.mean("synthetic_auroc")) is not None:
                    line += (
                        f" On synthetic defects of unseen images it is {percent(synthetic)}, "
                        "which is no measure of real ones."
                    )
                lines.append(line)
        return lines

    def threshold_notes(self) -> list[str]:
        rate = self.run.setup.false_reject
        return [
            f"{result.category}: the threshold comes from {result.held_out} unseen good images. "
            f"It aims to reject at most {100 * rate:g}% of good parts; that many images bound the "
            f"true rate below {100 * result.false_reject_bound:.0f}% with 95% confidence."
            for result in {result.category: result for result in self.run.results}.values()
        ]

    def _against_control(self, own: dict[str, Estimate]) -> str:
        control = self.aurocs(CONTROL)
        gains = [own[category] - control[category] for category in own if category in control]
        if not gains:
            return f" Add --method {CONTROL} to set it against the control."
        gain = mean_of(gains)
        words = {
            "better": "It beat the control",
            "worse": "It did worse than the control",
            "noise": "Its difference from the control is within noise",
        }
        scope = "" if len(gains) == len(own) else f" on {_categories(len(gains))}"
        return f" {words[gain.verdict]}{scope}: {gain.text('+')}."


def summarise(folder: Path, run: Run, stream: int = 0) -> Summary:
    """Test images are resampled alike for every method and run, so differences are paired.

    Seeds are resampled independently for each `stream`.
    """
    entries = []
    for (category, method), group in groupby(run.results, lambda r: (r.category, r.method)):
        results = list(group)
        details = [read_details(folder, result) for result in results]
        values = [result.image_auroc for result in results if result.image_auroc is not None]
        estimate = None
        if values:
            labels = np.array([image.label for image in details[0].test])
            scores = np.array([[image.score for image in own.test] for own in details])
            name = list(category.encode())
            counts = resample_images(labels, np.random.default_rng(name))
            seed_rng = np.random.default_rng([stream, METHODS.index(method), *name])
            estimate = Estimate(fmean(values), resampled_auroc(labels, scores, counts, seed_rng))
        entries.append(Entry(category, method, results, details, estimate))
    return Summary(folder, run, entries)


def percent(value: float | None) -> str:
    return NO_VALUE if value is None else f"{100 * value:.1f}"


def method_name(method: Method) -> str:
    return f"{method} (control)" if method == CONTROL else method


def _categories(count: int) -> str:
    return "1 category" if count == 1 else f"{count} categories"
