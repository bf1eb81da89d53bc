"""Saved models, prediction and ONNX."""

import csv
import re
import shutil

import cv2
import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import synth_eval
from synth import DefectsmithError
from synth.plumbing.decoding import decode
from synth.plumbing.images import to_working
from synth_eval.production.model import score_images

from .helpers import REPOSITORY, quick_generate, save


@pytest.fixture
def patch_model(summary):
    return summary.folder / "models/rendered_gear/patch-seed0.safetensors"


def test_a_score_is_the_same_in_the_run_in_a_batch_and_alone(
    model_path, summary, parts, monkeypatch
):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    model = synth_eval.load_model(model_path, "cpu")
    together = synth_eval.predict(model, parts / "rendered_gear/test")
    alone = [synth_eval.predict(model, prediction.file)[0] for prediction in together[:3]]
    tested = next(e for e in summary.entries if e.method == model.info.method).details[0].test
    scores = [prediction.score for prediction in together]
    assert scores == pytest.approx([image.score for image in tested], abs=1e-3)
    assert scores[:3] == pytest.approx([prediction.score for prediction in alone], abs=1e-3)


def test_heat_maps_lie_in_the_photos_own_coordinates(patch_model, parts, tmp_path):
    image = cv2.resize(cv2.imread(parts / "rendered_gear/test/good/000.png"), (400, 300))
    cv2.circle(image, (270, 150), 12, (0, 0, 0), -1)
    cv2.imwrite(tmp_path / "a.png", image)
    (prediction,) = synth_eval.predict(patch_model, tmp_path / "a.png", tmp_path / "out")
    heat = cv2.imread(tmp_path / "out/heat_maps/a.png.heat.jpg")
    assert prediction.verdict == "defective"
    assert heat.shape == image.shape
    assert heat[150, 270, 2] > 60 > heat[150, 270, 0]  # red


def test_a_name_like_a_formula_stays_text(patch_model, parts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(parts / "rendered_gear/test/good/000.png", "=1+1.png")
    for _ in range(2):  # the second time, the first one's heat map lies among the photos
        synth_eval.predict(patch_model, ".", "out")
    with (tmp_path / "out/predictions.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert list(row) == ["file", "score", "threshold", "verdict"]
    assert row["file"] == "'=1+1.png"


def test_a_model_keeps_its_12_bit_range(parts, weights, tmp_path):
    for path in (parts / "rendered_gear/train/good").iterdir():
        save(tmp_path / "deep" / path.name, cv2.imread(path, 0).astype(np.uint16) * 16)
    dataset = quick_generate(tmp_path / "deep", tmp_path)
    options = synth_eval.Options("resnet18", weights)
    run = synth_eval.run(dataset.root, tmp_path / "run", methods=["pretrained"], options=options)
    model = synth_eval.load_model(run.folder / run.run.results[0].model)
    deep, converted = tmp_path / "deep/000.png", dataset.root / dataset.rows[0].file_name
    first, second = synth_eval.predict(model, [deep, converted])
    assert model.info.white_level == 4095
    assert first.score == pytest.approx(second.score, abs=1e-3)


def test_unreadable_photos_are_all_listed(patch_model, tmp_path):
    for name in ("a.png", "b.jpg"):
        (tmp_path / name).write_text("not an image")
    with pytest.raises(DefectsmithError, match=r"(?s)a\.png.*b\.jpg"):
        synth_eval.predict(patch_model, tmp_path, tmp_path / "out")


def test_foreign_damaged_and_newer_models_are_refused(patch_model, weights, tmp_path):
    torch.save({"a": 1}, tmp_path / "pickle")
    (tmp_path / "cut").write_bytes(patch_model.read_bytes()[:99_999])
    for path in (tmp_path / "pickle", tmp_path / "cut", weights):
        with pytest.raises(DefectsmithError, match="not a defectsmith model"):
            synth_eval.load_model(path)
    with safe_open(patch_model, "pt") as file:
        info = file.metadata()["defectsmith"]
    for old, new, message in (
        ('"format_version":1', '"format_version":2', "newer format"),
        ("[96,96]", "[60000,60000]", "refused"),
    ):
        save_file(
            load_file(patch_model), tmp_path / "edited", {"defectsmith": info.replace(old, new)}
        )
        with pytest.raises(DefectsmithError, match=message):
            synth_eval.load_model(tmp_path / "edited")


def test_the_documented_onnx_code_gives_the_same_score_map_and_verdict(
    model_path, parts, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    synth_eval.export(model_path, "model.onnx")
    assert str(REPOSITORY).encode() not in (tmp_path / "model.onnx").read_bytes()
    manual, names = (REPOSITORY / "docs/production.md").read_text(), {}
    exec(re.search(r"```python\n(import json.*?)```", manual, re.DOTALL)[1], names)

    model = synth_eval.load_model(model_path, "cpu")
    for number, path in enumerate(sorted(parts.glob("rendered_gear/test/*/000.png"))):
        photo = tmp_path / "photo.jpg"
        cv2.imwrite(photo, cv2.resize(cv2.imread(path), [(96, 96), (300, 200), (70, 70)][number]))
        score, anomaly_map, defective = names["inspect"](str(photo))
        (expected,) = synth_eval.predict(model, photo)
        (scored,) = score_images(
            model.detector, [to_working(decode(photo).pixels, 96, None, photo)]
        )
        assert score == pytest.approx(expected.score, rel=1e-3, abs=1e-3)
        assert defective == (expected.verdict == "defective")
        np.testing.assert_allclose(anomaly_map, scored.map, atol=1e-3 * np.ptp(scored.map))
