"""Chart data in a 100 × 100 box with y pointing down, for the templates to draw as SVG."""

from dataclasses import dataclass

import numpy as np

from ..results.records import Details, Evidence

BARS = 24


@dataclass(frozen=True)
class Histogram:
    bars: list[tuple[str, float, float]]  # group, left edge, height
    threshold: float
    low: float
    high: float
    width: float = 100 / BARS


def roc_curve(details: Details) -> str:
    """SVG polyline points."""
    labels = np.array([image.label for image in details.test])
    scores = np.array([image.score for image in details.test])
    cuts = np.unique(scores)[::-1]
    x, y = (
        100 - 100 * np.sort(s).searchsorted(cuts) / len(s)
        for s in (scores[labels == 0], scores[labels == 1])
    )
    points = dict.fromkeys(f"{a:.1f},{100 - b:.1f}" for a, b in zip(x, y, strict=True))
    return " ".join(["0,100", *points])


def histogram(details: Details, threshold: float) -> Histogram:
    groups = {
        "real": [image.score for image in details.test if image.label],
        "good": [image.score for image in details.test if not image.label]
        or details.held_out_scores,
    }
    scores = np.concatenate([*groups.values(), [threshold]])
    # A few gross defects would squeeze the rest into one bar, so the last bar takes the tail.
    low, high = scores.min(), max(np.quantile(scores, 0.9), threshold, *groups["good"])
    high += 0.05 * (high - low) + 1e-9
    counts = {
        group: np.histogram(np.minimum(values, high), BARS, (low, high))[0]
        for group, values in groups.items()
    }
    tallest = max(count.max() for count in counts.values())
    bars = [
        (group, round(100 * n / BARS, 1), round(95 * height / tallest, 1))
        for group, heights in counts.items()
        for n, height in enumerate(heights)
        if height
    ]
    return Histogram(bars, round(100 * (threshold - low) / (high - low), 1), low, high)


def scatter(evidence: Evidence) -> list[tuple[float, float, str]]:
    points = np.array([point[:2] for point in evidence.points])
    points = 3 + 94 * (points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1e-9)
    return [(x, y, p[2]) for (x, y), p in zip(points.round(1), evidence.points, strict=True)]
