"""The automatic mask. A wrong one hides defects, so the whole frame is used when in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..plumbing.images import Image, Mask
from ..plumbing.jobs import threaded
from ..plumbing.morphology import Regions
from .enclosed import Enclosed
from .outline import edges_left_out, fullest_side, outlined_share
from .running import Running
from .scene import Scene, in_lab

# Each limit is on a category's median photo.
LEAST_OUTLINED = 0.7
MOST_EDGES_LEFT_OUT = 0.25
MOST_PIECES = 12
MOST_PIECES_ON_A_PATTERN = 3  # its marks would hide a part that was missed
AREA_ON_A_PATTERN = (0.05, 0.6)  # outside this, the pattern may be the part's own
MOST_OF_A_SIDE = 0.85
AREA_SPREAD = 2  # the upper quartile over the lower


@dataclass(frozen=True)
class WholeFrame:
    reason: str

    def __call__(self, image: Image) -> Mask:
        return np.ones(image.shape[:2], bool)


Segmenter = Running | Enclosed | WholeFrame


def learn_segmenter(images: Sequence[Image]) -> Segmenter:
    labs = list(map(in_lab, images))
    if running := Running.learn(labs):
        return running
    scenes = list(threaded(Scene, labs))
    enclosed = Enclosed.learn(scenes)
    doubt = _doubt(scenes, list(threaded(enclosed.rough, scenes)), bool(enclosed.pattern))
    return WholeFrame(doubt) if doubt else enclosed


def _doubt(scenes: Sequence[Scene], parts: Sequence[Mask], on_pattern: bool) -> str | None:
    """Why these masks are not credible, if they are not."""
    if np.median(list(map(outlined_share, scenes, parts))) < LEAST_OUTLINED:
        return "no clear outline, as in a texture or frame-filling part"
    if not on_pattern and np.median(list(map(edges_left_out, scenes, parts))) > MOST_EDGES_LEFT_OUT:
        return "the automatic masks leave out much of what the photos show"
    pieces = np.median([len(Regions(part).areas) - 1 for part in parts])
    if pieces > (MOST_PIECES_ON_A_PATTERN if on_pattern else MOST_PIECES):
        return "the automatic masks are in many pieces"
    if np.median(list(map(fullest_side, parts))) > MOST_OF_A_SIDE:
        return "it is unclear which side is the part and which the backdrop"
    small, usual, large = np.quantile([part.mean() for part in parts], [0.25, 0.5, 0.75])
    if on_pattern and not AREA_ON_A_PATTERN[0] < usual < AREA_ON_A_PATTERN[1]:
        return "the pattern in the photos may be the part's own"
    if large > AREA_SPREAD * small:
        return "the automatic masks differ widely in area"
    return None
