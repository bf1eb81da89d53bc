"""Telling strays, such as a broken part filed as good, from rare but real variants.

Scores here are logarithms of distances, so that one rule serves every method. A spread is the gap
between their median and their 85th percentile, which a few strays hardly move.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from statistics import median

import numpy as np

from .scenes import Scene

Scores = Mapping[Scene, float]
# The scores of some scenes under a density that was fitted without others.
Rescore = Callable[[Collection[Scene], Sequence[Scene]], Scores]

FEWEST_TO_JUDGE = 16  # among fewer, the odd one out is most often the only photo of a variant
GROSS, RAISED, HIGH = 3.5, 2.5, 1.5  # spreads above the median
LEAST_SPREAD = 0.03  # among near-identical parts, a trifle is still no defect
USUAL_COUNT = 40
EXPLAINED = 0.65  # the share of its excess that a variant keeps, at most, once others are learnt


def suspects(scores: Scores, untrained: Scores | None = None) -> list[Scene]:
    """Scenes that score grossly high, or high because training made them stand out.

    Dust or a rare pose is new with or without training. Training raises what looks like a defect.
    """
    found = _above(scores, GROSS)
    if untrained:
        raised = {scene: score - untrained[scene] for scene, score in scores.items()}
        found |= _above(scores, HIGH) & _above(raised, RAISED)
    return [scene for scene in scores if scene in found]


def variants_among(chosen: Sequence[Scene], scores: Scores, rescore: Rescore) -> list[Scene]:
    """Those that other odd scenes explain. Variants resemble each other, and defects do not."""
    odd = sorted(_above(scores, 1).union(chosen), key=lambda scene: scene.number)
    if not chosen or len(odd) < 2:
        return []
    usual, alone = median(scores.values()), rescore(odd, chosen)
    return [
        scene
        for scene in chosen
        if rescore([scene], [scene])[scene] - usual < EXPLAINED * (alone[scene] - usual)
    ]


def _above(scores: Scores, spreads: float) -> set[Scene]:
    if len(scores) < FEWEST_TO_JUDGE:
        return set()
    usual, upper = np.quantile(list(scores.values()), [0.5, 0.85])
    # Good photos thin out about threefold with each spread, so more of them reach further.
    spreads += math.log(max(len(scores) / USUAL_COUNT, 1), 3)
    fence = usual + spreads * max(upper - usual, LEAST_SPREAD)
    return {scene for scene, score in scores.items() if score > fence}
