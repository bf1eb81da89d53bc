"""ROC-AUC with its interval, and pixel metrics in bounded memory."""

import cv2
import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2000
PRO_LIMIT = 0.3  # AUPRO stops at this false-positive rate
PIXEL_BINS = 2**14


def auroc(labels: NDArray, scores: NDArray) -> float | None:
    """None unless there are both good and defective images."""
    if labels.all() or not labels.any():
        return None
    return float(_weighted_auroc(labels, scores, np.ones((1, len(labels))))[0])


def caught_at(labels: NDArray, scores: NDArray, false_reject: float) -> float | None:
    """The share of defects caught when no more than this share of the good images is rejected."""
    if labels.all() or not labels.any():
        return None
    good = np.sort(scores[labels == 0])
    allowed = int(round(false_reject * len(good), 6))
    return float(np.mean(scores[labels == 1] > good[-1 - allowed]))


def resample_images(labels: NDArray, rng: np.random.Generator) -> NDArray:
    """(RESAMPLES, images): how often each image is drawn, keeping each class's size."""
    counts = np.zeros((RESAMPLES, len(labels)), np.float32)
    for members in (labels == 0, labels == 1):
        size = int(members.sum())
        counts[:, members] = rng.multinomial(size, np.full(size, 1 / size), RESAMPLES)
    return counts


def resampled_auroc(
    labels: NDArray, scores: NDArray, counts: NDArray, rng: np.random.Generator
) -> NDArray:
    """The mean ROC-AUC of (seeds, images) scores, over resamples of both images and seeds."""
    by_seed = np.stack([_weighted_auroc(labels, row, counts) for row in scores], axis=1)
    seeds = rng.integers(len(scores), size=by_seed.shape)
    return np.take_along_axis(by_seed, seeds, axis=1).mean(axis=1)


def interval(resamples: NDArray) -> tuple[float, float]:
    low, high = np.quantile(resamples, [0.025, 0.975])
    return float(low), float(high)


def _weighted_auroc(labels: NDArray, scores: NDArray, counts: NDArray) -> NDArray:
    good, bad = np.flatnonzero(labels == 0), np.flatnonzero(labels == 1)
    good = good[np.argsort(scores[good])]
    below = np.pad(counts[:, good].cumsum(axis=1, dtype=float), ((0, 0), (1, 0)))
    lower, tied = (scores[good].searchsorted(scores[bad], side) for side in ("left", "right"))
    wins = (below[:, lower] + below[:, tied]) / 2
    return (wins * counts[:, bad]).sum(axis=1) / (len(good) * len(bad))


class PixelMetrics:
    """Pixel AUROC, AP and AUPRO from histograms, so that memory does not grow with the test set."""

    def __init__(self, low: float, high: float) -> None:
        """`low` to `high` is where most values lie. Bins widen beyond it, and never run out."""
        self._low, self._scale = low, (high - low) / 8
        self._good, self._defective, self._overlap = np.zeros((3, PIXEL_BINS))

    def add(
        self, anomaly_map: NDArray, mask: NDArray[np.bool_], seen: float = 1, marks_seen: float = 1
    ) -> None:
        """These shares of the frame and of its marked pixels are shown. The rest score lowest."""
        offset = (anomaly_map - self._low) / self._scale
        bins = ((1 + offset / (1 + np.abs(offset))) * ((PIXEL_BINS - 1) / 2)).astype(np.intp)
        regions = cv2.connectedComponents(mask.view(np.uint8), connectivity=8)[1][mask]
        self._good += np.bincount(bins[~mask], minlength=PIXEL_BINS)
        self._defective += np.bincount(bins[mask], minlength=PIXEL_BINS)
        # Every region weighs 1, whatever its size.
        weights = marks_seen / np.bincount(regions)[regions]
        self._overlap += np.bincount(bins[mask], weights, PIXEL_BINS)
        unseen_marks = len(regions) * (1 / marks_seen - 1) if marks_seen else 0
        self._good[0] += max(mask.size * (1 / seen - 1) - unseen_marks, 0)
        self._defective[0] += unseen_marks
        self._overlap[0] += (1 - marks_seen) * max(regions.max(initial=0), 1)

    def auroc(self) -> float | None:
        return self._area(self._defective, 1.0)

    def average_precision(self) -> float | None:
        if not (self._defective.any() and self._good.any()):
            return None
        hits, flagged = self._defective[::-1], (self._defective + self._good)[::-1].cumsum()
        return float(hits @ (hits.cumsum() / np.maximum(flagged, 1)) / hits.sum())

    def aupro(self) -> float | None:
        return self._area(self._overlap, PRO_LIMIT)

    def _area(self, hits: NDArray, limit: float) -> float | None:
        if not (hits.any() and self._good.any()):
            return None
        x, y = (np.append(0, h[::-1].cumsum() / h.sum()) for h in (self._good, hits))
        x, y = np.append(x[x < limit], limit), np.append(y[x < limit], np.interp(limit, x, y))
        return min(1.0, float(np.trapezoid(y, x)) / limit)
