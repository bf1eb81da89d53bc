"""What a detector makes of good photos with only the parts of it that never saw them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from synth.dataset.schema import Row
from synth.plumbing.progress import track

from ..calibration.scenes import Scene
from ..methods.base import Detector, Evidence
from .validation import Validation


@dataclass(frozen=True)
class HeldOut:
    detector: Detector
    validation: Validation
    scenes: Sequence[Scene]  # those whose scores nothing flatters
    readings: dict[str, Evidence] = field(default_factory=dict)  # by file name, if it has heads

    def calibrate(self) -> None:
        self.detector.calibrate(self.evidence([scene.photo for scene in self.scenes]))

    def cells(self, rows: Sequence[Row]) -> Tensor:
        return self.detector.cells(self.evidence(rows))

    def scores(self, rows: Sequence[Row]) -> Tensor:
        return self.detector.score_of(self.evidence(rows))

    def evidence(self, rows: Sequence[Row]) -> Evidence:
        names = [row.file_name for row in rows]
        each = [self.validation.distances[name] | self.readings.get(name, {}) for name in names]
        return {term: torch.cat([own[term] for own in each]) for term in each[0]}


def held_out(
    detectors: Sequence[Detector], validation: Validation, scenes: Sequence[Scene]
) -> list[HeldOut]:
    """Calibrate detectors that share a backbone."""
    results = [HeldOut(detector, validation, scenes) for detector in detectors]
    if detectors[0].heads:
        _run_heads(results, validation, scenes)
    for result in results:
        result.calibrate()
    return results


def _run_heads(results: Sequence[HeldOut], validation: Validation, scenes: Sequence[Scene]) -> None:
    """Each scene is read by the heads of the next hand, which have not learnt from it."""
    trainer = validation.trainer
    scored = [
        (scene, row)
        for scene in scenes
        for row in (scene.photo, *scene.probes)
        if row.file_name in validation.distances
    ]
    for scene, row in track(
        scored, f"{trainer.label}: calibrating", len(scored), trainer.on_progress
    ):
        (image,) = trainer.frames.batches([row])
        stages = validation.stages(row, image)
        filtered = validation.detector.filtered(image)
        for result in results:
            readings = result.detector.readings(stages, scene.number + 1)
            result.readings[row.file_name] = readings | filtered
