"""What a detector makes of good photos with only the parts of it that never saw them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from synth.dataset.schema import Row
from synth.plumbing.progress import track

from ..calibration.scenes import Scene
from ..methods.base import Detector
from .validation import Validation


@dataclass(frozen=True)
class HeldOut:
    detector: Detector
    validation: Validation
    scenes: Sequence[Scene]  # those whose scores nothing flatters
    logits: dict[str, Tensor] = field(default_factory=dict)  # by file name, if it has heads

    def cells(self, rows: Sequence[Row]) -> Tensor:
        return self.detector.cells(*self.evidence(rows))

    def scores(self, rows: Sequence[Row]) -> Tensor:
        return self.detector.score(self.cells(rows))

    def evidence(self, rows: Sequence[Row]) -> tuple[Tensor, Tensor | None]:
        """The arguments of `Detector.cells`."""
        names = [row.file_name for row in rows]
        distances = torch.cat([self.validation.distances[name] for name in names])
        return distances, torch.cat([self.logits[name] for name in names]) if self.logits else None


def held_out(
    detectors: Sequence[Detector], validation: Validation, scenes: Sequence[Scene]
) -> list[HeldOut]:
    """Calibrate detectors that share a backbone."""
    results = [HeldOut(detector, validation, scenes) for detector in detectors]
    if detectors[0].heads:
        _run_heads(results, validation)
    for result in results:
        result.detector.calibrate(*result.evidence([scene.photo for scene in scenes]))
    return results


def _run_heads(results: Sequence[HeldOut], validation: Validation) -> None:
    """Head n has learnt from hand n of the scenes, so the next head has not."""
    trainer = validation.trainer
    scored = [
        (scene, row)
        for scene in trainer.scenes
        for row in (scene.photo, *scene.probes)
        if row.file_name in validation.distances
    ]
    for scene, row in track(
        scored, f"{trainer.label}: calibrating", len(scored), trainer.on_progress
    ):
        (image,) = trainer.frames.batches([row])
        stages = validation.detector.trunk(image)
        for result in results:
            heads = result.detector.heads
            result.logits[row.file_name] = heads[(scene.number + 1) % len(heads)](stages)
