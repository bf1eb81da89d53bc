"""`evaluate teach`: a new model from a saved one, without its dataset or any training."""

from pathlib import Path

from synth.plumbing.errors import DefectsmithError
from synth.plumbing.images import Image

from ..calibration.threshold import choose_threshold, photos_needed
from ..inspection.info import ModelInfo, check_new_file, read_info
from ..inspection.photos import Inputs, find_photos, prepared
from ..methods.base import Detector
from ..options import check_false_reject
from ..tensors.precision import exact_precision
from .model import Model
from .packing import round_off
from .views import views_of

MOST_PHOTOS = 200
VIEWS = 4


def teach(
    model: str | Path,
    out: str | Path,
    *,
    good: Inputs | None = None,
    false_reject: float | None = None,
    device: str | None = None,
    overwrite: bool = False,
) -> Model:
    """Write a model that has also learnt from `good` photos, or has another false-reject rate."""
    model, out = Path(model).expanduser(), Path(out).expanduser()
    if good is None and false_reject is None:
        raise DefectsmithError("There is nothing to teach. Give --good, --false-reject or both.")
    info = read_info(model)
    if not info.held_out_scores:
        raise DefectsmithError(
            f"{model} has format 1, which did not keep the scores that teaching needs. "
            "Make a new model with `evaluate run`."
        )
    if out.exists() and out.samefile(model):
        raise DefectsmithError(f"Teaching keeps {model} as it is. Choose another --out.")
    check_new_file(out, ".safetensors", overwrite)
    if false_reject is not None:
        info = _at_rate(info, false_reject)
    if good is not None and info.method == "segmenter":
        raise DefectsmithError(
            "A segmenter has no density to widen. Add the photos to the good ones, and run again."
        )
    photos = [] if good is None else find_photos(good)
    if len(photos) > MOST_PHOTOS:
        raise DefectsmithError(
            f"Teaching takes at most {MOST_PHOTOS} photos at a time, not {len(photos)}. "
            "Add that many to the good photos, and generate and run again."
        )
    inputs = [image for _, image in prepared(photos, info)]

    info = info.model_copy(update={"taught_photos": info.taught_photos + len(inputs)})
    taught = Model.load(model, info, device)
    if inputs:
        _fold_in(taught.detector, inputs, info)
    taught.save(out)
    return taught


def _at_rate(info: ModelInfo, false_reject: float) -> ModelInfo:
    check_false_reject(false_reject)
    if (needed := photos_needed(false_reject)) > info.held_out:
        raise DefectsmithError(
            f"A false-reject rate of {100 * false_reject:g}% needs {needed} good photos, and this "
            f"model's {info.held_out} can promise no less than 1 in {info.held_out + 1}. "
            "Run again with more photos, or choose a --threshold at prediction."
        )
    threshold = choose_threshold(info.held_out_scores, false_reject)
    return info.model_copy(update={"threshold": threshold, "false_reject": false_reject})


@exact_precision()
def _fold_in(detector: Detector, inputs: list[Image], info: ModelInfo) -> None:
    """No score can rise by it, so the threshold keeps its promise."""
    densities, count = detector.densities(), VIEWS if detector.settings.views else 1
    moments = {name: density.no_moments() for name, density in densities.items()}
    for number, image in enumerate(inputs):
        views = views_of(info.seen(image), count, info.variation, str(number), detector.device)
        for seen in map(detector.observe, views):
            for name, density in densities.items():
                density.gather(moments[name], seen.features)
            detector.tolerate(seen, info.threshold)
    for name, density in densities.items():
        density.widen(moments[name], len(inputs) / info.held_out)
    round_off(detector)
