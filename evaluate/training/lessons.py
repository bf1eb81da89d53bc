"""What a method may train on: good photos and their synthetic twins, never test images."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Generator, Tensor

from synth.plumbing.errors import DefectsmithError

from ..calibration.scenes import Scene
from .frames import Frames


class Lessons:
    """Banks of the scenes of several hands, drawn from evenly and in the hands' order."""

    def __init__(self, frames: Frames, hands: Sequence[Sequence[Scene]], draws: int) -> None:
        good = [[row for scene in hand for row in scene.shots] for hand in hands]
        synthetic = [[row for scene in hand for row in scene.synthetic] for hand in hands]
        all_good, all_synthetic = ([r for rows in own for r in rows] for own in (good, synthetic))
        if not all(synthetic):
            raise DefectsmithError(
                f"{all_good[0].category} has too few synthetic images to train on. "
                "Generate it with a higher --count."
            )
        self.good = frames.images(all_good, draws)
        self.parts = frames.covers([row.object_mask for row in all_good], draws)
        self.synthetic = frames.images(all_synthetic, draws)
        self.defects = frames.covers([row.mask_file_name for row in all_synthetic], draws)
        numbers = {row.file_name: number for number, row in enumerate(all_good)}
        # For each synthetic image, the index of the good image that it was made from.
        self.twins = torch.tensor([numbers[str(r.source)] for r in all_synthetic]).to(frames.device)
        self._good_counts, self._synthetic_counts = [*map(len, good)], [*map(len, synthetic)]

    def pick_good(self, each: int, rng: Generator) -> Tensor:
        return _pick(each, self._good_counts, rng)

    def pick_synthetic(self, each: int, rng: Generator) -> Tensor:
        return _pick(each, self._synthetic_counts, rng)


def _pick(each: int, counts: Sequence[int], rng: Generator) -> Tensor:
    picks = [
        torch.randint(end - count, end, (each,), generator=rng, device=rng.device)
        for count, end in zip(counts, accumulate(counts), strict=True)
    ]
    return torch.cat(picks)
