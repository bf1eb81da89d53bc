"""The pass/fail threshold, from the scores that good photos got while they were held out."""

import math
from collections.abc import Sequence

import numpy as np


def promised_rate(photos: int, false_reject: float) -> float:
    """The rate asked for, if this many photos can set it.

    A new good part outscores all of n others once in n + 1 times, so no lower rate can be set.
    """
    return max(false_reject, 1 / (photos + 1))


def photos_needed(false_reject: float) -> int:
    return math.ceil(round(1 / false_reject, 6)) - 1


def choose_threshold(held_out_scores: Sequence[float], false_reject: float) -> float:
    """The lowest score that a new good part exceeds with at most the promised probability."""
    return float(np.sort(held_out_scores)[-_rank_from_top(len(held_out_scores), false_reject)])


def false_reject_bound(photos: int, false_reject: float) -> float:
    """With 95% confidence, this one threshold rejects no more good parts than this."""
    from scipy.special import betaincinv

    rank = _rank_from_top(photos, false_reject)
    return float(betaincinv(rank, photos + 1 - rank, 0.95))


def _rank_from_top(photos: int, false_reject: float) -> int:
    return math.floor(round((photos + 1) * promised_rate(photos, false_reject), 6))
