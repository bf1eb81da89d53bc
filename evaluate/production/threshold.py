"""The pass/fail threshold, from good images that neither training nor the fit saw."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from synth.plumbing.errors import DefectsmithError

FEWEST_TO_FIT = 10
FEWEST_HELD_OUT = 9  # they also set the scale on which `patch` joins its two scores
HELD_OUT_SHARE = 0.12


def held_out_count(category: str, good: int, false_reject: float) -> int:
    # A new good part outscores all of n others once in n + 1 times.
    needed = max(FEWEST_HELD_OUT, math.ceil(round(1 / false_reject, 6)) - 1)
    if good < needed + FEWEST_TO_FIT:
        spare = good - FEWEST_TO_FIT
        way_out = ""
        if spare >= FEWEST_HELD_OUT:
            way_out = f", or use --false-reject {math.ceil(100 / (spare + 1)) / 100}"
        raise DefectsmithError(
            f"{category} has {good} good images, and needs {needed + FEWEST_TO_FIT}: "
            f"{FEWEST_TO_FIT} to fit on, and {needed} to set a {100 * false_reject:g}% "
            f"false-reject rate. Add photos{way_out}."
        )
    return max(needed, round(HELD_OUT_SHARE * good))


def choose_threshold(held_out_scores: NDArray, false_reject: float) -> float:
    """The lowest score that a new good part exceeds with at most this probability."""
    return float(np.sort(held_out_scores)[-_rank_from_top(len(held_out_scores), false_reject)])


def false_reject_bound(held_out: int, false_reject: float) -> float:
    """With 95% confidence, this one threshold rejects no more good parts than this."""
    rank = _rank_from_top(held_out, false_reject)
    return float(betaincinv(rank, held_out + 1 - rank, 0.95))


def _rank_from_top(count: int, false_reject: float) -> int:
    return math.floor(round((count + 1) * false_reject, 6))
