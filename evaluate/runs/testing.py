"""Testing fitted models on real images."""

from collections.abc import Sequence

import numpy as np

from synth.dataset.schema import Row
from synth.plumbing.images import Mask, resize
from synth.plumbing.progress import OnProgress, track

from ..calibration.threshold import false_reject_bound
from ..inspection.info import ModelInfo
from ..models.model import Model, Scored, score
from ..results.metrics import PixelMetrics, auroc, caught_at
from ..results.records import Metrics, ScoredImage
from ..training.frames import Frames


class Trial:
    """One model's results, gathered image by image."""

    def __init__(self, info: ModelInfo) -> None:
        self.info, self.pixels = info, PixelMetrics(*info.heat_range)
        self.images: list[ScoredImage] = []
        self.embeddings: list[np.ndarray] = []

    def add(self, row: Row, scored: Scored, mask: Mask | None) -> None:
        self.images.append(
            ScoredImage(
                file=row.file_name, label=row.label, defect_type=row.defect_type, score=scored.score
            )
        )
        self.embeddings.append(scored.embedding)
        if mask is not None:
            seen = self.info.crop.share if self.info.crop else 1
            self.pixels.add(resize(scored.map, mask.shape), mask, seen, 1 - row.cropped_away)

    def metrics(self, false_reject: float) -> Metrics:
        labels = np.array([image.label for image in self.images])
        scores = np.array([image.score for image in self.images])
        rejected = scores > self.info.threshold
        return Metrics(
            image_auroc=auroc(labels, scores),
            pixel_auroc=self.pixels.auroc(),
            pixel_ap=self.pixels.average_precision(),
            aupro=self.pixels.aupro(),
            auroc_by_defect_type=_by_defect_type(self.images, labels, scores),
            threshold=self.info.threshold,
            held_out=self.info.held_out,
            false_reject_bound=false_reject_bound(self.info.held_out, false_reject),
            good_rejected=None if labels.all() else rejected[labels == 0].mean(),
            defects_caught=rejected[labels == 1].mean() if labels.any() else None,
            caught_at_equal_rejects=caught_at(labels, scores, false_reject),
        )


def put_to_test(
    models: Sequence[Model],
    frames: Frames,
    rows: Sequence[Row],
    label: str,
    on_progress: OnProgress,
) -> list[Trial]:
    trials, detectors = [Trial(m.info) for m in models], [m.detector for m in models]
    by_image = (
        image
        for batch in frames.batches(rows)
        for image in zip(*score(detectors, batch), strict=True)
    )
    tracked = track(by_image, f"{label}: testing", len(rows), on_progress)
    for row, results in zip(rows, tracked, strict=True):
        mask = None
        if row.mask_file_name:
            mask = frames.dataset.mask(row.mask_file_name)
        elif not row.label:  # at the working size, as the defective images are
            mask = np.zeros(frames.dataset.shape(row.file_name), bool)
        for trial, scored in zip(trials, results, strict=True):
            trial.add(row, scored, mask)
    return trials


def _by_defect_type(
    test: Sequence[ScoredImage], labels: np.ndarray, scores: np.ndarray
) -> dict[str, float]:
    types, by_type = np.array([image.defect_type or "" for image in test]), {}
    for name in sorted({image.defect_type for image in test if image.defect_type}):
        chosen = (types == name) | (labels == 0)
        if (value := auroc(labels[chosen], scores[chosen])) is not None:
            by_type[name] = value
    return by_type
