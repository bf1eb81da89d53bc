"""`evaluate predict`: verdicts, regions and pictures for new photos."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from synth.plumbing.errors import DefectsmithError
from synth.plumbing.files import folder_name, write_whole
from synth.plumbing.images import Image, in_8_bits
from synth.plumbing.jobs import threaded
from synth.plumbing.progress import OnProgress, silent, track

from ..inspection.inputs import Size
from ..inspection.inspector import Inspector
from ..inspection.onnx_session import Opening
from ..inspection.photos import Inputs, Photo, find_photos, prepared
from ..inspection.pictures import draw_prediction, encode_jpeg
from ..inspection.verdicts import Prediction, conclude
from .folder import PICTURE_SUFFIX, PICTURES, new_batch, write_tables
from .loading import load_model


def predict(
    model: Inspector | str | Path | Opening,
    inputs: Inputs,
    out: str | Path | None = None,
    *,
    threshold: float | None = None,
    device: str | None = None,
    overwrite: bool = False,
    on_progress: OnProgress = silent,
) -> list[Prediction]:
    """Score image files, folders of them, or (H, W, 3) RGB and (H, W) grey arrays.

    With `out`, write predictions.csv, regions.csv and pictures there.
    """
    if out is None:
        model = _opened(model, device)
        return list(_predictions(model, find_photos(inputs), threshold, on_progress))

    with new_batch(Path(out).expanduser(), overwrite) as folder:
        inspector, photos = _opened(model, device), find_photos(inputs)
        info = inspector.info

        def picture(job: tuple[Photo, Path, Prediction]) -> Prediction:
            photo, name, prediction = job
            with photo.opened() as pixels:
                image = in_8_bits(pixels, info.levels)
                # It is painted over, so a caller's frame is copied.
                image = np.require(image, None, ["C", "W"]) if photo.is_file else image.copy()
                jpeg = encode_jpeg(draw_prediction(image, prediction, info.heat_range))
            write_whole(folder / PICTURES / f"{name}{PICTURE_SUFFIX}", jpeg)
            return prediction

        results = _predictions(inspector, photos, threshold, on_progress)
        predictions = list(threaded(picture, zip(photos, _names(photos), results, strict=True)))
        write_tables(folder, predictions)
    return predictions


def _opened(model: Inspector | str | Path | Opening, device: str | None) -> Inspector:
    return load_model(model, device) if isinstance(model, str | Path | Opening) else model


def _predictions(
    model: Inspector, photos: Sequence[Photo], threshold: float | None, on_progress: OnProgress
) -> Iterator[Prediction]:
    info = model.info
    if threshold is not None and not math.isfinite(threshold):
        raise DefectsmithError(f"--threshold {threshold} is not a number that a score can pass.")
    limit = info.threshold if threshold is None else threshold
    seen: list[tuple[Size, tuple[str, ...]]] = []

    def inputs() -> Iterator[Image]:
        for size, image in prepared(photos, info):
            seen.append((size, info.camera.changes(info.seen(image)) if info.camera else ()))
            yield image

    results = track(model.inspect(inputs()), "scoring", len(photos), on_progress)
    for number, (score, values) in enumerate(results):
        size, changes = seen[number]
        prediction = conclude(photos[number].name, size, score, values, info, limit)
        yield replace(prediction, camera_changes=changes)


def _names(photos: Sequence[Photo]) -> list[Path]:
    """Each photo's path below the deepest folder that holds them all."""
    paths = [Path(os.path.abspath(photo.name)) for photo in photos]  # noqa: PTH100 (keeps links)
    # Not `os.path.commonpath`, which raises for paths on two drives.
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [Path(*map(folder_name, path.parts[shared:-1]), path.name) for path in paths]
