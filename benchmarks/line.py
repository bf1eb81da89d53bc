"""`patch` against a lean PatchCore, and then what its model costs on a line."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

import synth_eval
from synth.plumbing.images import Image, read_image
from synth_eval.inspection.inputs import prepare
from synth_eval.results.records import read_run
from synth_eval.tensors.batches import batches

from .detectors import photos_to_score
from .inputs import Bench
from .measuring import EVALUATE, Row, command, timed

PEER = "a lean PatchCore"
TAUGHT = 5


def line(bench: Bench) -> Iterator[Row]:
    with bench.workspace() as here:
        ours = photos_to_score(here, "general", bench.large, "patch")
        theirs = command(sys.executable, "-m", "benchmarks.lean_patchcore", bench.large)
        figures = json.loads(theirs.output.splitlines()[-1])
        (result,) = read_run(here / "run").results
        model = here / "run" / result.model
        note = (
            f"{ours.megabytes:.0f} against {theirs.megabytes:.0f} MB; ROC-AUC "
            f"{result.image_auroc:.3f} against {figures['auroc']:.3f}; "
            f"a model of {model.stat().st_size / 1e6:.0f} MB"
        )
        yield Row("patch, photos to score, large", ours.seconds, PEER, theirs.seconds, note)
        good = sorted(bench.large.glob("test/good/*"))
        yield from _predicting(model, good, figures["seconds a photo"], here)
        yield from _teaching(model, good[:TAUGHT], here)


def seconds_a_frame(path: Path, frames: Sequence[Image]) -> tuple[float, float]:
    """Of a whole prediction, and of the model's backbone alone."""
    model = synth_eval.load_model(path)
    whole = _one_at_a_time(model, frames)
    seen = [model.info.seen(prepare(frame, model.info, "a frame")) for frame in frames]
    inputs = [next(batches([image], model.detector.device)) for image in seen]
    with torch.no_grad():
        backbone = timed(lambda: [model.detector.trunk(x)[-1].sum().item() for x in inputs])
    return whole, backbone / len(frames)


def _one_at_a_time(model: object, frames: Sequence[Image]) -> float:
    synth_eval.predict(model, frames[0])
    return timed(lambda: [synth_eval.predict(model, frame) for frame in frames]) / len(frames)


def _predicting(model: Path, photos: list[Path], peer: float, here: Path) -> Iterator[Row]:
    frames, exported = [read_image(path) for path in photos], here / "model.onnx"
    whole, backbone = seconds_a_frame(model, frames)
    synth_eval.export(model, exported)
    onnx = _one_at_a_time(synth_eval.load_model(exported), frames)
    for how, seconds in (("Python", whole), ("ONNX", onnx)):
        note = f"{1 / seconds:.0f} a second; the backbone alone in torch, {1 / backbone:.0f}"
        yield Row(f"predict a frame, {how}", seconds, f"{PEER}, in batches", peer, note)
    slow, quick = (
        command(EVALUATE, "predict", own, photos[0], "--out", here / f"from{own.suffix}")
        for own in (model, exported)
    )
    note = f"a file of {exported.stat().st_size / 1e6:.0f} MB"
    yield Row("predict a photo from ONNX, command", quick.seconds, "from torch", slow.seconds, note)


def _teaching(model: Path, photos: list[Path], here: Path) -> Iterator[Row]:
    what, baseline = f"teach {TAUGHT} photos", "predicting them"
    good = [word for path in photos for word in ("--good", path)]
    taught = command(EVALUATE, "teach", model, *good, "--out", here / "a.safetensors")
    scored = command(EVALUATE, "predict", model, *photos, "--out", here / "verdicts")
    yield Row(f"{what}, command", taught.seconds, baseline, scored.seconds)
    seconds = timed(synth_eval.teach, model, here / "b.safetensors", good=photos)
    yield Row(f"{what}, Python", seconds, baseline, timed(synth_eval.predict, model, photos))
