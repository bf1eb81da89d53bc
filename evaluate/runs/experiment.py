"""One method on one category with one seed: fit it, save it, test it and record the result."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from synth.dataset.reader import Dataset
from synth.plumbing.files import folder_name, write_whole
from synth.plumbing.progress import OnProgress, silent

from ..models.fitting import fit_model
from ..options import Method, Options
from ..report.evidence import gather_evidence, stray_pictures
from ..results.metrics import auroc
from ..results.records import Details, Result
from ..settings import settings_for
from ..tensors.devices import describe
from .testing import put_to_test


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

    def run(self, on_progress: OnProgress = silent) -> Result:
        started, label = (
            time.perf_counter(),
            experiment_label(self.category, self.method, self.seed),
        )
        settings = settings_for(self.method, self.options.steps)
        rows = self.dataset.select(self.category, "test")
        fitted = fit_model(
            self.dataset,
            self.category,
            settings,
            self.options,
            self.seed,
            with_probes=not any(row.label for row in rows),
            label=label,
            on_progress=on_progress,
        )
        model, name = fitted.model, f"{folder_name(self.category)}/{self.method}-seed{self.seed}"
        model.save(self.out / f"models/{name}.safetensors")

        frames = fitted.frames
        models = [model, fitted.control] if fitted.control else [model]
        own, *control = put_to_test(models, frames, rows, label, on_progress)
        seconds = time.perf_counter() - started

        good, probes = model.info.held_out_scores, fitted.probe_scores
        evidence = None
        if self.with_evidence:
            evidence = gather_evidence(fitted, frames, own.images, own.embeddings)
        details = Details(
            test=own.images,
            control_scores=[image.score for image in control[0].images] if control else [],
            held_out_scores=good,
            stray_pictures=stray_pictures(fitted, frames),
            evidence=evidence,
        )
        write_whole(self.out / f"details/{name}.json", details.model_dump_json())
        return Result(
            category=self.category,
            method=self.method,
            seed=self.seed,
            **dict(own.metrics(self.options.false_reject)),
            control=control[0].metrics(self.options.false_reject) if control else None,
            synthetic_auroc=auroc(
                np.repeat([0, 1], [len(good), len(probes)]), np.array(good + probes)
            ),
            strays=[scene.name for scene in fitted.strays],
            model=f"models/{name}.safetensors",
            details=f"details/{name}.json",
            settings=model.info.settings,
            mix_aurocs=fitted.mix_aurocs,
            seconds=round(seconds, 2),
            steps=model.info.settings.steps,
            device=describe(frames.device),
            peak_memory_mb=_peak_memory_mb(),
        )


def _peak_memory_mb() -> int | None:
    """Of this process so far."""
    if sys.platform == "win32":
        return None
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak // (2**20 if sys.platform == "darwin" else 2**10)
