"""Saved models, and their ONNX exports."""

import json
import re
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import synth_eval
from synth import DefectsmithError
from synth_eval.inspection import checksum
from synth_eval.options import METHODS

from .helpers import REPOSITORY


@pytest.fixture(scope="module")
def exported(summary, tmp_path_factory):
    folder = tmp_path_factory.mktemp("onnx")
    return {
        result.method: synth_eval.export(summary.folder / result.model, folder / f"{n}.onnx")
        for n, result in enumerate(summary.run.results)
    }


def edited(model, out, edit):
    """A copy with another header and a checksum that holds, as a careless tool might write."""
    with safe_open(model, "pt") as file:
        header = json.loads(file.metadata()["defectsmith"]) | {"checksum": checksum.BLANK}
    edit(header)
    save_file(load_file(model), out, {"defectsmith": json.dumps(header)})
    checksum.seal(out)
    return out


def test_foreign_and_cut_files_are_refused(patch_model, weights, tmp_path):
    torch.save({"a": 1}, tmp_path / "pickle")
    for name in ("cut", "cut.onnx"):
        (tmp_path / name).write_bytes(patch_model.read_bytes()[:99_999])
    for path in (tmp_path / "pickle", tmp_path / "cut", tmp_path / "cut.onnx", weights):
        with pytest.raises(DefectsmithError, match="not a defectsmith model"):
            synth_eval.load_model(path)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda header: header.update(format_version=3), "newer format"),
        (lambda header: header.update(shape=[60000, 60000]), "refused"),
        (lambda header: header["settings"].update(heads=10**9), "refused"),
        (lambda header: header.update(method="padim"), "refused"),
    ],
)
def test_newer_and_unbounded_models_are_refused(edit, message, patch_model, tmp_path):
    with pytest.raises(DefectsmithError, match=message):
        synth_eval.load_model(edited(patch_model, tmp_path / "edited", edit))


@pytest.mark.parametrize("kind", ["safetensors", "onnx"])
@pytest.mark.parametrize("damage", ["zeroed", "threshold"])
def test_a_damaged_model_is_refused(kind, damage, patch_model, exported, tmp_path):
    content = bytearray((exported["patch"] if kind == "onnx" else patch_model).read_bytes())
    if damage == "zeroed":
        content[len(content) // 2 : len(content) // 2 + 4096] = bytes(4096)
    else:
        content[re.search(rb'threshold\\?":-?\d+\.', content).end()] ^= 1
    (tmp_path / f"model.{kind}").write_bytes(content)
    with pytest.raises(DefectsmithError, match="checksum"):
        synth_eval.load_model(tmp_path / f"model.{kind}")


def test_a_model_scores_by_its_own_settings_and_not_by_the_defaults(patch_model, parts, tmp_path):
    def one_cell(header):
        assert header["settings"].keys() == synth_eval.settings.PatchSettings.model_fields.keys()
        header["settings"]["mixes"][0] |= {"peak_cells": 1, "overall": 1e-9}

    model, photo = edited(patch_model, tmp_path / "m", one_cell), parts / "rendered_gear/test/spot"
    for prediction in synth_eval.predict(model, photo):
        assert prediction.score == pytest.approx(prediction.map.max())


def test_export_replaces_a_file_only_when_asked(patch_model, tmp_path):
    (tmp_path / "line.onnx").write_text("in use")
    with pytest.raises(DefectsmithError, match="--overwrite"):
        synth_eval.export(patch_model, tmp_path / "line.onnx")
    assert (tmp_path / "line.onnx").read_text() == "in use"


@pytest.mark.parametrize("method", METHODS)
def test_onnx_gives_the_same_score_map_and_verdict(
    method, exported, summary, parts, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.onnx").symlink_to(exported[method])
    assert str(REPOSITORY).encode() not in exported[method].read_bytes()
    manual, names = (REPOSITORY / "docs/production.md").read_text(), {}
    exec(re.search(r"```python\n(import json.*?)```", manual, re.DOTALL)[1], names)

    saved = summary.folder / f"models/rendered_gear/{method}-seed0.safetensors"
    models = [synth_eval.load_model(path, "cpu") for path in (saved, exported[method])]
    for number, path in enumerate(sorted(parts.glob("rendered_gear/test/*/000.png"))):
        photo = tmp_path / "photo.jpg"
        cv2.imwrite(photo, cv2.resize(cv2.imread(path), [(96, 96), (300, 290), (70, 70)][number]))
        (expected,), (ours,) = (synth_eval.predict(model, photo) for model in models)
        score, values, defective = names["inspect"](str(photo))  # the manual's code
        assert [score, ours.score] == pytest.approx([expected.score] * 2, rel=1e-3, abs=1e-3)
        assert defective == (ours.verdict == "defective") == (expected.verdict == "defective")
        wanted = expected.anomalies.at((96, 96))
        np.testing.assert_allclose(values, wanted, atol=1e-3 * np.ptp(wanted))


@pytest.mark.parametrize("method", METHODS)
def test_onnx_suits_openvino_and_tensorrt(method, exported, parts, monkeypatch):
    monkeypatch.setenv("CI", "true")  # or OpenVINO reports its import over the network
    import openvino

    graph = onnx.load(exported[method]).graph
    assert {node.op_type for node in graph.node if "image" in node.input} - {"Shape"} == {"Cast"}

    compiled = openvino.compile_model(exported[method], "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    expected = synth_eval.predict(exported[method], parts / "rendered_gear/test")
    outputs = compiled(np.stack([cv2.imread(p.file)[..., ::-1] for p in expected]))
    assert outputs["score"] == pytest.approx([p.score for p in expected], rel=1e-3, abs=1e-3)
    assert outputs["defective"].tolist() == [p.verdict == "defective" for p in expected]


def test_onnx_predicts_by_command_without_torch(exported, parts, tmp_path):
    code = "import sys; sys.modules['torch'] = None; from synth_eval.cli import main; main()"
    words = ["predict", exported["patch"], parts / "rendered_gear/test", "--out", tmp_path]
    subprocess.run([sys.executable, "-c", code, *words], check=True)
    assert len((tmp_path / "predictions.csv").read_text().splitlines()) == 17
