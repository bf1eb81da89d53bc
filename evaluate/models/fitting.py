"""Fitting a model and its control. Test images are never read here."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from synth.dataset.reader import Dataset
from synth.plumbing.jobs import spread
from synth.plumbing.progress import OnProgress, silent

from ..backbones import weights_file
from ..backbones.weights import read_weights
from ..calibration.choice import mixes_for, sized_for, with_examples
from ..calibration.scenes import Scene, reserve, scenes_of
from ..calibration.threshold import choose_threshold, promised_rate
from ..inspection.camera import Camera
from ..inspection.info import ModelInfo
from ..inspection.inputs import usual_proportions
from ..methods import build_detector
from ..methods.base import Detector
from ..options import Options
from ..settings import PatchSettings, Settings
from ..tensors.devices import pick_device
from ..tensors.precision import exact_precision
from ..training.frames import Frames, photo_sizes
from ..training.glance import shows_a_surface
from ..training.trainer import Trainer
from .choosing import choose_mix
from .held_out import HeldOut, held_out
from .model import Model
from .packing import round_off
from .screening import strays_after_training, strays_by_density
from .validation import Validation

MOST_DESCRIBED = 100  # photos that say how the camera sees the part


@dataclass(frozen=True)
class Fitted:
    model: Model
    control: Model | None  # the same method without the synthetic defects
    frames: Frames
    mix_aurocs: dict[str, float]  # on synthetic defects, if there was a choice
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
    frames, has_choice = Frames.of(dataset, category, scenes, settings.largest_size, device), False
    if settings.method == "patch":
        settings = _for_category(sized_for(settings, frames.size), frames, scenes)
        has_choice = len(settings.mixes) > 1
    weights = read_weights(weights_file(options.backbone, options.weights))
    detector = build_detector(settings, options.backbone, weights, frames.size).ready_on(device)
    rng = torch.Generator(device).manual_seed(seed)
    trainer = Trainer(frames, scenes, rng, label, on_progress)
    del weights

    with exact_precision():
        detector.prepare(trainer)
        validation = Validation(detector, trainer, with_probes or has_choice)
        validation.set_aside(strays_by_density(validation, options.keep))
        validation.release()

        own, control = _learn(detector, validation, options.false_reject)
        trials = choose_mix(own, control) if control and has_choice else {}
        late = strays_after_training(own, control, options.keep) if control else []
        for each in {validation, own.validation}:
            each.set_aside(late)
            each.finish(each.detector, [])
        kept = list(validation.trainer.scenes)
        photos = (frames.input(scene.photo) for scene in spread(kept, MOST_DESCRIBED))
        camera = Camera.of(photos, frames.info.variation)
        probes = [row for scene in own.scenes for row in scene.probes] if with_probes else []
        return Fitted(
            model=_model(own, late, camera, options),
            control=_model(control, late, camera, options) if control else None,
            frames=frames,
            mix_aurocs=trials,
            scenes=kept,
            strays=sorted(set(scenes) - set(kept), key=lambda scene: scene.name),
            probe_scores=own.scores(probes).tolist() if probes else [],
        )


def _for_category(settings: PatchSettings, frames: Frames, scenes: list[Scene]) -> PatchSettings:
    mixes = mixes_for(shows_a_surface(frames, scenes), frames.size, len(scenes))
    settings = settings.model_copy(update={"mixes": mixes})
    return with_examples(settings) if frames.examples else settings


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
    has_learnt = bool(untrained.heads)
    return own, held_out([untrained], validation, own.scenes if has_learnt else scenes)[0]


def _model(result: HeldOut, strays: list[Scene], camera: Camera, options: Options) -> Model:
    """Choose the threshold, without these strays."""
    detector, trainer = result.detector, result.validation.trainer
    frames, photos = trainer.frames, [s.photo for s in result.scenes if s not in strays]
    sizes = photo_sizes(frames.dataset, frames.category, trainer.scenes)
    good, maps = result.scores(photos).tolist(), result.cells(photos).flatten(1).cpu().numpy()
    usual = float(np.median(np.quantile(maps, 0.75, axis=1)))
    seldom = choose_threshold(maps.max(axis=1), options.false_reject)
    source = frames.info
    info = ModelInfo(
        method=detector.settings.method,
        backbone=options.backbone,
        settings=detector.settings,
        category=frames.category,
        dataset=frames.dataset.fingerprint,
        size=source.size,
        native=source.native,
        shape=frames.shape,
        crop=frames.crop,
        variation=source.variation,
        camera=camera,
        proportions=usual_proportions(sizes),
        black_level=source.black_level,
        white_level=source.white_level,
        threshold=choose_threshold(good, options.false_reject),
        false_reject=promised_rate(len(good), options.false_reject),
        held_out=len(good),
        held_out_scores=good,
        heat_range=(usual, usual + 2 * max(seldom - usual, 1e-6)),
    )
    round_off(detector)
    return Model(info, detector)
