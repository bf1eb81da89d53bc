"""One method on one category with one seed: fit, set the threshold, test and save."""

import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from synth.dataset.reader import Dataset
from synth.dataset.schema import Row
from synth.plumbing.files import folder_name, write_whole
from synth.plumbing.images import MIN_SIDE, Image, resize, working_shape
from synth.plumbing.jobs import spread, threaded
from synth.plumbing.progress import OnProgress, silent, track

from .learning.backbone import read_weights, weights_file
from .learning.data import Split, TrainingData, split_rows, usual_shape
from .learning.device import describe, exact_precision, pick_device
from .learning.training import Trainer
from .methods import DETECTORS
from .methods.base import Detector
from .options import Method, Options
from .production.model import Model, batches, score_images
from .production.model_info import ModelInfo
from .production.threshold import choose_threshold, false_reject_bound
from .report.evidence import gather_evidence
from .results.metrics import PixelMetrics, auroc
from .results.records import Details, Result, ScoredImage

SYNTHETIC_SCORED = 100  # when there are no real defects to score


class _HeldOut(NamedTuple):
    """What is kept of an unseen good image. Its map would make memory grow with the photos."""

    score: float
    embedding: np.ndarray
    usual_heat: float
    peak_heat: float


def experiment_label(category: str, method: Method, seed: int) -> str:
    return f"{category}, {method}, seed {seed}"


@dataclass(frozen=True)
class Experiment:
    dataset: Dataset
    category: str
    method: Method
    seed: int
    options: Options
    out: Path
    with_evidence: bool

    @property
    def label(self) -> str:
        return experiment_label(self.category, self.method, self.seed)

    def run(self, on_progress: OnProgress = silent) -> Result:
        started = time.perf_counter()
        device = pick_device(self.options.device)
        split = split_rows(self.dataset, self.category, self.options.false_reject, self.seed)
        detector, steps = self._fit(split, device, on_progress)
        held_out = [
            _HeldOut(s.score, s.embedding, float(np.quantile(s.map, 0.75)), float(s.map.max()))
            for s in score_images(detector, self._images(split.held_out))
        ]
        model = self._finish(detector, held_out)
        name = f"{folder_name(self.category)}/{self.method}-seed{self.seed}"
        model.save(self.out / f"models/{name}.safetensors")

        test, embeddings, pixels = self._test(model, split.test, on_progress)
        labels = np.array([image.label for image in test])
        scores = np.array([image.score for image in test])
        rejected = scores > model.info.threshold
        held_out_scores = [scored.score for scored in held_out]
        synthetic = None if labels.any() else self._on_synthetic(detector, split, held_out_scores)
        seconds = time.perf_counter() - started

        evidence = None
        if self.with_evidence:
            good = [scored.embedding for scored in held_out]
            evidence = gather_evidence(model, self.dataset, split, test, embeddings, good)
        details = Details(test=test, held_out_scores=held_out_scores, evidence=evidence)
        write_whole(self.out / f"details/{name}.json", details.model_dump_json())
        return Result(
            category=self.category,
            method=self.method,
            seed=self.seed,
            image_auroc=auroc(labels, scores),
            pixel_auroc=pixels.auroc(),
            aupro=pixels.aupro(),
            seconds=round(seconds, 2),
            model=f"models/{name}.safetensors",
            details=f"details/{name}.json",
            auroc_by_defect_type=_by_defect_type(test, labels, scores),
            synthetic_auroc=synthetic,
            threshold=model.info.threshold,
            held_out=len(held_out),
            false_reject_bound=false_reject_bound(len(held_out), self.options.false_reject),
            good_rejected=None if labels.all() else rejected[labels == 0].mean(),
            defects_caught=rejected[labels == 1].mean() if labels.any() else None,
            steps=steps,
            device=describe(device),
            peak_memory_mb=_peak_memory_mb(),
        )

    def _fit(
        self, split: Split, device: torch.device, on_progress: OnProgress
    ) -> tuple[Detector, int]:
        kind, options = DETECTORS[self.method], self.options
        shape = usual_shape(self.dataset, split.good)
        size = self.dataset.manifest.categories[self.category].size
        size = min(size, kind.largest_size or size)
        if shape[0] * shape[1] > 1.1 * size**2:
            shape = working_shape(shape, size)
        shape = max(shape[0], MIN_SIDE), max(shape[1], MIN_SIDE)
        weights = read_weights(weights_file(options.backbone, options.weights))
        detector = kind(options.backbone, weights, shape).ready_on(device)
        steps = kind.default_steps
        if steps and options.steps is not None:
            steps = options.steps
        data = TrainingData(self.dataset, split.good, split.synthetic, shape, device)
        rng = torch.Generator(device).manual_seed(self.seed)
        detector.fit(Trainer(data, steps, rng, self.label, on_progress))
        with exact_precision():
            detector.calibrate(batches(detector, self._images(split.held_out)))
        return detector, steps

    def _finish(self, detector: Detector, held_out: Sequence[_HeldOut]) -> Model:
        rate, source = self.options.false_reject, self.dataset.manifest.categories[self.category]
        usual = float(np.median([scored.usual_heat for scored in held_out]))
        limit = choose_threshold(np.array([scored.peak_heat for scored in held_out]), rate)
        info = ModelInfo(
            method=self.method,
            backbone=self.options.backbone,
            category=self.category,
            size=source.size,
            shape=detector.shape,
            white_level=source.white_level,
            threshold=choose_threshold(np.array([scored.score for scored in held_out]), rate),
            false_reject=rate,
            held_out=len(held_out),
            heat_range=(usual, usual + 2 * max(limit - usual, 1e-6)),
            dataset=self.dataset.fingerprint,
        )
        return Model(info, detector)

    def _test(
        self, model: Model, rows: Sequence[Row], on_progress: OnProgress
    ) -> tuple[list[ScoredImage], list[np.ndarray], PixelMetrics]:
        images, embeddings, pixels = [], [], PixelMetrics(*model.info.heat_range)
        results = score_images(model.detector, self._images(rows))
        results = track(results, f"{self.label}: testing", len(rows), on_progress)
        for row, scored in zip(rows, results, strict=True):
            images.append(
                ScoredImage(
                    file=row.file_name,
                    label=row.label,
                    defect_type=row.defect_type,
                    score=scored.score,
                )
            )
            embeddings.append(scored.embedding)
            if row.mask_file_name:
                mask = self.dataset.mask(row.mask_file_name)
                pixels.add(resize(scored.map, mask.shape), mask)
            elif not row.label:
                pixels.add(scored.map, np.zeros(scored.map.shape, bool))
        return images, embeddings, pixels

    def _on_synthetic(self, detector: Detector, split: Split, good: list[float]) -> float | None:
        rows = spread(split.held_out_synthetic, SYNTHETIC_SCORED)
        bad = [scored.score for scored in score_images(detector, self._images(rows))]
        return auroc(np.repeat([0, 1], [len(good), len(bad)]), np.array(good + bad))

    def _images(self, rows: Sequence[Row]) -> Iterator[Image]:
        return threaded(self.dataset.image, [row.file_name for row in rows])


def _by_defect_type(
    test: Sequence[ScoredImage], labels: np.ndarray, scores: np.ndarray
) -> dict[str, float]:
    types, by_type = np.array([image.defect_type or "" for image in test]), {}
    for name in sorted({image.defect_type for image in test if image.defect_type}):
        chosen = (types == name) | (labels == 0)
        if (value := auroc(labels[chosen], scores[chosen])) is not None:
            by_type[name] = value
    return by_type


def _peak_memory_mb() -> int | None:
    """Of this process so far."""
    if sys.platform == "win32":
        return None
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak // (2**20 if sys.platform == "darwin" else 2**10)
