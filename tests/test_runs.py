import csv
import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from sklearn.metrics import roc_auc_score

from synth import DefectsmithError
from synth_eval import Options
from synth_eval.results import wording
from synth_eval.results.metrics import PixelMetrics
from synth_eval.runs.experiment import Experiment
from synth_eval.settings import _DEFAULTS, PadimSettings
from synth_eval.training import bank

from .helpers import contents, light_patch, photo, quick_generate, save


def test_results_and_scores_agree(summary, dataset):
    written = json.loads((summary.folder / "results.json").read_text())
    with (summary.folder / "scores.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["category", "method", "seed", "file", "label", "score"]
    assert written["setup"]["dataset"] == dataset.fingerprint
    assert len(written["results"]) == 5
    for result in written["results"]:
        own = [row for row in rows if row["method"] == result["method"]]
        assert [r["file"] for r in own] == [
            r.file_name for r in dataset.select("rendered_gear", "test")
        ]
        expected = roc_auc_score([int(r["label"]) for r in own], [float(r["score"]) for r in own])
        assert result["image_auroc"] == pytest.approx(expected)
        assert set(result["auroc_by_defect_type"]) == {"scratch", "spot"}
        assert (summary.folder / result["model"]).is_file()


def test_patch_finds_and_places_rendered_defects(summary):
    result = next(result for result in summary.run.results if result.method == "patch")
    assert result.image_auroc > 0.85
    assert result.pixel_auroc > 0.9


@pytest.mark.parametrize("method", ["classifier", "patch"])
@light_patch()
def test_test_images_never_shape_the_model(method, run, dataset, parts, tmp_path):
    blind = quick_generate(parts, tmp_path, "size: 96\ninclude_test: false", count=120)
    runs = run(dataset.root, "a", method), run(blind.root, "b", method)
    first, second = (load_file(s.folder / s.run.results[0].model) for s in runs)
    assert all(torch.equal(first[key], second[key]) for key in first)
    assert runs[0].run.results[0].threshold == runs[1].run.results[0].threshold

    result = runs[1].run.results[0]
    assert result.image_auroc is None and result.synthetic_auroc is not None
    (answer,) = wording.answers(runs[1])
    assert "needs real defects" in answer and "synthetic" in answer


@light_patch()
def test_streaming_gives_the_same_model_as_holding_the_images(run, dataset, monkeypatch):
    held = run(dataset.root, "a", "patch", steps=8)
    monkeypatch.setattr(bank, "spare_bytes", lambda device: 0)
    monkeypatch.setattr("synth_eval.models.validation.spare_bytes", lambda device: 0)
    streamed = run(dataset.root, "b", "patch", steps=8)
    assert streamed.run.results[0].threshold == held.run.results[0].threshold


@pytest.mark.parametrize(("draws", "reads"), [(10, 3), (1000, 101)])
def test_images_are_read_ahead_only_when_training_will_draw_on_most(draws, reads):
    read = []
    names = list(map(str, range(100)))
    cpu = torch.device("cpu")
    held = bank.Bank(names, lambda n: read.append(n) or np.full((2, 2, 1), int(n), "B"), cpu, draws)
    assert held[torch.tensor([7, 42])][:, 0, 0, 0].tolist() == [7, 42]
    assert len(read) == reads


def test_an_interrupted_run_keeps_its_finished_categories(run, dataset, monkeypatch, tmp_path):
    started, original = [], Experiment.run

    def interrupt_the_second(experiment, on_progress):
        started.append(experiment.category)
        if len(started) == 2:
            raise KeyboardInterrupt
        return original(experiment, on_progress)

    monkeypatch.setattr(Experiment, "run", interrupt_the_second)
    with pytest.raises(KeyboardInterrupt):
        run(dataset.root, categories=[])
    assert "rendered_gear" in (tmp_path / "run/scores.csv").read_text()
    assert len(run(dataset.root, categories=[]).run.results) == 2
    assert started == ["rendered_gear", "rendered_weave", "rendered_weave"]


def test_other_folders_and_other_runs_are_not_overwritten(run, dataset, summary, tmp_path):
    shutil.copytree(summary.folder, tmp_path / "run")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/results.json").write_text("{}")
    before = contents(tmp_path)
    refusals = {
        "run": "other steps",
        "mine": "not a run",
        dataset.root / "run": "inside the dataset",
    }
    for out, message in refusals.items():
        with pytest.raises(DefectsmithError, match=message):
            run(dataset.root, out)
    assert contents(tmp_path) == before
    assert len(run(dataset.root, overwrite=True).run.results) == 1


def test_overwrite_keeps_the_old_run_until_the_new_one_is_whole(
    run, dataset, summary, tmp_path, monkeypatch
):
    before, original = contents(shutil.copytree(summary.folder, tmp_path / "run")), Experiment.run

    def fail_on_the_weave(experiment, on_progress):
        if experiment.category == "rendered_weave":
            raise KeyboardInterrupt
        return original(experiment, on_progress)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Experiment, "run", fail_on_the_weave)
        run(dataset.root, categories=[], overwrite=True)
    assert before.items() <= contents(tmp_path / "run").items()

    new = run(dataset.root, categories=[], overwrite=True)
    files = {name for result in new.run.results for name in (result.model, result.details)}
    assert contents(new.folder).keys() - {".lock"} == files | {
        "results.json",
        "scores.csv",
        "report.html",
    }


def test_pixel_metrics_count_every_image_at_the_working_size(run, parts, tmp_path, monkeypatch):
    sizes, add = set(), PixelMetrics.add
    monkeypatch.setattr(PixelMetrics, "add", lambda *a: sizes.add(a[2].shape) or add(*a))
    monkeypatch.setitem(_DEFAULTS, "padim", PadimSettings(largest_size=48))
    run(quick_generate(parts, tmp_path).root, method="padim")
    assert sizes == {(64, 64)}


def test_a_test_photo_of_other_proportions_is_refused_before_training(run, parts, tmp_path):
    source = shutil.copytree(parts / "rendered_gear", tmp_path / "rendered_gear")
    save(source / "test/good/wide.png", photo(size=96)[:64])
    with pytest.raises(DefectsmithError, match=r"wide\.png: its proportions"):
        run(quick_generate(source, tmp_path).root)


def test_a_damaged_dataset_is_refused(run, dataset_copy):
    (dataset_copy / "rendered_weave/train/good/000.png").unlink()
    with pytest.raises(DefectsmithError, match="missing: rendered_weave"):
        run(dataset_copy)


def test_weights_are_never_silently_random(run, dataset, weights, tmp_path):
    (tmp_path / "junk.pth").write_text("junk")
    for options, message in (
        (Options("resnet34", weights), "not a resnet34's"),
        (Options("resnet18", tmp_path / "junk.pth"), "does not hold weights"),
        (Options("resnet18", tmp_path / "absent"), "is not a file"),
    ):
        with pytest.raises(DefectsmithError, match=message):
            run(dataset.root, options=options)


@pytest.mark.parametrize("method", ["pretrained", "patch"])
def test_a_non_finite_score_is_an_error(method, run, dataset, weights, tmp_path):
    broken = load_file(weights)
    broken["layer1.0.bn2.bias"] = broken["layer1.0.bn2.bias"] + torch.inf
    save_file(broken, tmp_path / "broken.safetensors")
    with pytest.raises(DefectsmithError, match="not finite"):
        run(
            dataset.root,
            method=method,
            options=Options("resnet18", tmp_path / "broken.safetensors", 1),
        )


@pytest.mark.parametrize("method", ["classifier", "patch", "padim"])
def test_long_thin_parts_run(method, run, parts, tmp_path):
    import cv2

    (tmp_path / "rod").mkdir()
    for path in (parts / "rendered_gear/train/good").iterdir():
        cv2.imwrite(tmp_path / "rod" / path.name, cv2.resize(cv2.imread(path), (250, 23)))
    rods = quick_generate(tmp_path / "rod", tmp_path, count=40)
    assert run(rods.root, method=method, categories=[]).run.results[0].synthetic_auroc is not None
