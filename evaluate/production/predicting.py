"""`evaluate predict`: verdicts and heat maps for new photos."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Literal

from synth.dataset.schema import is_in_a_dataset
from synth.plumbing.errors import DefectsmithError, some
from synth.plumbing.files import write_whole
from synth.plumbing.images import read_image
from synth.plumbing.jobs import threaded
from synth.plumbing.levels import Levels
from synth.plumbing.progress import OnProgress, log, silent, track
from synth.source.listing import find_images
from synth.source.staging import stage_files

from ..results.records import write_csv
from .heatmaps import encode_jpeg, overlay
from .model import Model, Scored, load_model, score_images

PREDICTIONS = "predictions.csv"

Verdict = Literal["good", "defective"]


@dataclass(frozen=True)
class Prediction:
    file: str
    score: float
    threshold: float
    verdict: Verdict


def predict(
    model: Model | str | Path,
    inputs: Sequence[str | Path] | str | Path,
    out: str | Path | None = None,
    *,
    on_progress: OnProgress = silent,
) -> list[Prediction]:
    """Score image files and folders. With `out`, write predictions.csv and heat maps there."""
    model = model if isinstance(model, Model) else load_model(model)
    paths = _find([inputs] if isinstance(inputs, str | Path) else inputs)
    folder = Path(out).expanduser() if out else None
    if folder and is_in_a_dataset(folder):
        raise DefectsmithError(f"{folder} is inside a dataset. Choose another --out.")
    top = os.path.commonpath([os.path.abspath(path.parent) for path in paths])  # noqa: PTH100
    info = model.info

    def conclude(path_and_result: tuple[Path, Scored]) -> Prediction:
        path, scored = path_and_result
        if folder:
            picture = overlay(read_image(path), scored.map, *info.heat_range)
            name = f"{os.path.relpath(path, top)}.heat.jpg"
            write_whole(folder / "heat_maps" / name, encode_jpeg(picture))
        verdict: Verdict = "defective" if scored.score > info.threshold else "good"
        return Prediction(str(path), scored.score, info.threshold, verdict)

    with tempfile.TemporaryDirectory() as scratch:
        levels = Levels(0, info.white_level) if info.white_level else None
        staged = stage_files(paths, info.size, levels, Path(scratch))
        results = score_images(model.detector, (arrays.image() for arrays in staged))
        results = track(results, "scoring", len(paths), on_progress)
        predictions = list(threaded(conclude, zip(paths, results, strict=True)))
    if folder:
        header = ["file", "score", "threshold", "verdict"]
        write_csv(folder / PREDICTIONS, header, map(astuple, predictions))
    return predictions


def _find(inputs: Sequence[str | Path]) -> list[Path]:
    paths, skipped = [], []
    for path in (Path(name).expanduser() for name in inputs):
        if path.is_dir():
            images, others = find_images(path)
            paths += images
            skipped += others
        elif path.exists():
            paths.append(path)
        else:
            raise DefectsmithError(f"{path} does not exist. Name an image or a folder of images.")
    if not paths:
        raise DefectsmithError(f"There are no images in {some(inputs)}.")
    if skipped:
        log.info(f"{len(skipped)} other files skipped ({some((p.name for p in skipped), 4)}).")
    return list(dict.fromkeys(paths))
