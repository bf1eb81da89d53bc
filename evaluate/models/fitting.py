"""Fitting a model and its control. Test images are never read here."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from synth.dataset.reader import Dataset
from synth.plumbing.progress import OnProgress, silent

from ..backbones import weights_file
from ..backbones.weights import read_weights
from ..calibration.scenes import Scene, reserve, scenes_of
from ..calibration.threshold import choose_threshold, promised_rate
from ..inspection.info import ModelInfo
from ..inspection.inputs import input_size, usual_proportions
from ..methods import build_detector
from ..methods.base import Detector
from ..options import Options
from ..settings import Settings
from ..tensors.devices import pick_device
from ..tensors.precision import exact_precision
from ..training.frames import Frames
from ..training.trainer import Trainer
from .held_out import HeldOut, held_out
from .model import Model
from .screening import strays_after_training, strays_by_density
from .validation import Validation


@dataclass(frozen=True)
class Fitted:
    model: Model
    control: Model | None  # the same method without the synthetic defects
    scenes: list[Scene]  # those that it learnt from
    strays: list[Scene]
    probe_scores: list[float]  # of synthetic defects on held-out scenes


def fit_model(
    dataset: Dataset,
    category: str,
    settings: Settings,
    options: Options,
    seed: int = 0,
    *,
    with_probes: bool = False,
    label: str = "",
    on_progress: OnProgress = silent,
) -> Fitted:
    device, scenes = pick_device(options.device), scenes_of(dataset, category, seed)
    working_size = min(dataset.manifest.categories[category].size, settings.largest_size)
    size = input_size([dataset.shape(scene.photo.file_name) for scene in scenes], working_size)
    weights = read_weights(weights_file(options.backbone, options.weights))
    detector = build_detector(settings, options.backbone, weights, size).ready_on(device)
    rng = torch.Generator(device).manual_seed(seed)
    trainer = Trainer(Frames(dataset, size, device), scenes, rng, label, on_progress)
    del weights

    with exact_precision():
        detector.prepare(trainer)
        validation = Validation(detector, trainer, with_probes)
        validation.set_aside(strays_by_density(validation, options.keep))
        validation.release()

        own, control = _learn(detector, validation, options.false_reject)
        late = strays_after_training(own, control, options.keep) if control else []
        kept = [scene for scene in validation.trainer.scenes if scene not in late]
        probes = [row for scene in own.scenes for row in scene.probes] if with_probes else []
        return Fitted(
            model=_model(own, late, category, options),
            control=_model(control, late, category, options) if control else None,
            scenes=kept,
            strays=sorted(set(scenes) - set(kept), key=lambda scene: scene.name),
            probe_scores=own.scores(probes).tolist() if probes else [],
        )


def _learn(
    detector: Detector, validation: Validation, false_reject: float
) -> tuple[HeldOut, HeldOut | None]:
    """Train, and score held-out scenes with the detector and with its control."""
    trainer, scenes = validation.trainer, validation.trainer.scenes
    reserved = reserve(scenes, false_reject) if detector.would_memorise(len(scenes)) else []
    untrained = detector.learn(replace(trainer, scenes=scenes[: len(scenes) - len(reserved)]))
    if untrained is None:
        return held_out([detector], validation, scenes)[0], None
    if untrained.trunk is detector.trunk:
        own, control = held_out([detector, untrained], validation, scenes)
        return own, control
    validation.detector = untrained  # only the control still has the features that were validated
    tuned = Validation(detector, trainer, validation.with_probes)
    (own,) = held_out([detector], tuned, reserved or scenes)
    return own, held_out([untrained], validation, scenes)[0]


def _model(result: HeldOut, strays: list[Scene], category: str, options: Options) -> Model:
    """Fit the final density without these strays, and choose the threshold."""
    detector, trainer = result.detector, result.validation.trainer
    result.validation.finish(detector, strays)
    dataset, photos = trainer.frames.dataset, [s.photo for s in result.scenes if s not in strays]
    sizes = [dataset.shape(s.photo.file_name) for s in trainer.scenes if s not in strays]
    good, maps = result.scores(photos).tolist(), result.cells(photos).flatten(1).cpu().numpy()
    usual = float(np.median(np.quantile(maps, 0.75, axis=1)))
    seldom = choose_threshold(maps.max(axis=1), options.false_reject)
    source = dataset.manifest.categories[category]
    info = ModelInfo(
        method=detector.settings.method,
        backbone=options.backbone,
        settings=detector.settings,
        category=category,
        dataset=dataset.fingerprint,
        size=source.size,
        shape=detector.size,
        proportions=usual_proportions(sizes),
        black_level=source.black_level,
        white_level=source.white_level,
        threshold=choose_threshold(good, options.false_reject),
        false_reject=promised_rate(len(good), options.false_reject),
        held_out=len(good),
        held_out_scores=good,
        heat_range=(usual, usual + 2 * max(seldom - usual, 1e-6)),
    )
    return Model(info, detector)
