"""Each method, the report and prediction, against a plain network and against anomalib."""

from collections.abc import Iterator
from pathlib import Path

import torch
from torch.utils.data import DataLoader
from torchvision import models

import synth
import synth_eval
from synth_eval.options import METHODS
from synth_eval.report.pages import write_report
from synth_eval.results.records import read_run
from synth_eval.tensors.devices import pick_device

from .inputs import Bench
from .measuring import EVALUATE, SYNTH, Cost, Row, command, timed
from .training import Files

PLAIN_PASS = "a plain fp32 ResNet34 pass over the real images"
SMALL_STEPS = 50


def methods(bench: Bench) -> Iterator[Row]:
    for size, photos in bench.sizes.items():
        count, steps = (200, SMALL_STEPS) if size == "small" else (None, None)
        with bench.workspace() as here:
            made = synth.generate(synth.load_recipe("general", count=count), photos, here / "out")
            plain = PLAIN_PASS, _plain_pass(synth.open_dataset(made.root))
            for method in METHODS:
                words = ["--method", method, *(["--steps", steps] if steps else [])]
                cost = command(EVALUATE, "run", "--synth-dir", "out", *words, cwd=here)
                note = f"{cost.megabytes:.0f} MB"
                yield Row(f"{method}, {size}, command", cost.seconds, *plain, note)
                options = {"methods": [method], "options": synth_eval.Options(steps=steps)}
                seconds = timed(synth_eval.run, made.root, here / "run", **options)
                yield Row(f"{method}, {size}, Python", seconds, *plain)
            yield _report(size, made.root, here / "run", steps)


def padim(bench: Bench) -> Iterator[Row]:
    for size, photos in bench.sizes.items() if bench.anomalib else ():
        with bench.workspace() as here:
            # PaDiM uses neither synthetic images nor object masks.
            (here / "plain.yaml").write_text("extends: paper\ncount: 1\nmask: {method: full}")
            ours = photos_to_score(here, "plain.yaml", photos, "padim", "resnet18")
            yield _against(f"padim, photos to score, {size}", ours, "PaDiM", bench, here, photos)


def patchcore(bench: Bench) -> Iterator[Row]:
    """On few photos only: its time grows with their square, to half an hour for 200."""
    if bench.anomalib:
        with bench.workspace() as here:
            ours = photos_to_score(here, "general", bench.small, "patch")
            what = "patch, photos to score, small"
            yield _against(what, ours, "PatchCore", bench, here, bench.small)
            yield from _predicting("small", bench, here, bench.small / "test")


def _plain_pass(dataset: synth.Dataset) -> float:
    device = pick_device()
    network = models.resnet34().eval().to(device)
    files = Files(dataset, [row for row in dataset.rows if row.split != "synthetic"])
    with torch.no_grad():
        return timed(lambda: [network(x.to(device)).cpu() for x, _ in DataLoader(files, 8)])


def _report(size: str, dataset: Path, run: Path, steps: int | None) -> Row:
    summary = synth_eval.run(dataset, run, options=synth_eval.Options(steps=steps))  # all done
    pictures = sum(d.evidence.seconds for e in summary.entries for d in e.details if d.evidence)
    rest = sum(result.seconds for result in summary.run.results)
    seconds = pictures + timed(write_report, summary)
    return Row(f"report of three methods, {size}", seconds, "the rest of the run", rest)


def photos_to_score(
    here: Path, recipe: str, photos: Path, method: str, backbone: str = "resnet34"
) -> Cost:
    made = command(SYNTH, "generate", recipe, "--source", photos, cwd=here)
    words = ["--synth-dir", "out", "--out", "run", "--method", method, "--backbone", backbone]
    scored = command(EVALUATE, "run", *words, cwd=here)
    return Cost(made.seconds + scored.seconds, max(made.megabytes, scored.megabytes))


def _against(what: str, ours: Cost, model: str, bench: Bench, here: Path, photos: Path) -> Row:
    """Only anomalib's largest process counts, since its loaders share memory with it."""
    theirs, figures = bench.peer(here, "score", model, photos)
    note = (
        f"{ours.megabytes:.0f} against {theirs.largest_megabytes:.0f} MB; ROC-AUC "
        f"{read_run(here / 'run').results[0].image_auroc:.3f} against {figures['auroc']:.3f}"
    )
    return Row(what, ours.seconds, f"anomalib's {model}", theirs.seconds, note)


def _predicting(size: str, bench: Bench, here: Path, folder: Path) -> Iterator[Row]:
    path, files = here / "run" / read_run(here / "run").results[0].model, [*folder.rglob("*.png")]
    model, peer = synth_eval.load_model(path), "anomalib's PatchCore"
    synth_eval.predict(model, files[0])
    times = {
        "one at a time": timed(lambda: [synth_eval.predict(model, file) for file in files]),
        "in batches": timed(synth_eval.predict, model, files),
    }
    _, figures = bench.peer(here, "predict_loaded", folder)
    for how, seconds in times.items():
        note = f"{len(files) / seconds:.0f} images/s"
        yield Row(f"predict {how}, {size}, Python", seconds, peer, figures[how], note)
    for how, photos in (("one image", files[0]), (f"{len(files)} images", folder)):
        ours = command(EVALUATE, "predict", path, photos, "--out", here / "verdicts" / how)
        theirs, _ = bench.peer(here, "predict", photos)
        yield Row(f"predict {how}, {size}, command", ours.seconds, peer, theirs.seconds)
