"""Files of format 1 must open in every later release. Never regenerate the fixture."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from synth import load_recipe, open_dataset
from synth_eval import DefectsmithError, export, load_model, predict, teach
from synth_eval.inspection.upgrade import upgraded_header
from synth_eval.settings import PatchSettings

from .format_1 import FORMAT_1, PHOTOS, fixed_tensors, write_learnt_model


def test_a_format_1_dataset_opens_whole():
    dataset = open_dataset(FORMAT_1 / "dataset")
    assert [row.split for row in dataset.rows] == ["train"] * 2 + ["test"] * 4 + ["synthetic"] * 3
    sample = dataset.rows[-1]
    changed = (dataset.image(sample.file_name) != dataset.image(sample.source)).any(axis=2)
    assert changed.any() and not changed[~dataset.mask(sample.mask_file_name)].any()
    assert dataset.mask(sample.object_mask).shape == (48, 48)
    assert sample.defects[0].kind == "spot"


def test_format_1_recipes_open_whole():
    for path in (FORMAT_1 / "recipe.yaml", FORMAT_1 / "dataset/recipe.yaml"):
        settings = load_recipe(path).settings_for("rendered_gear")
        assert (settings.count, settings.size, settings.mask.method) == (3, 48, "otsu")
        assert settings.defects["spot"].effects[0].amount == (5, 15)


@pytest.mark.parametrize("method", ["pretrained", "classifier", "patch", "padim"])
def test_format_1_models_give_the_scores_they_gave(method, tmp_path):
    fixture = json.loads((FORMAT_1 / f"model_{method}.json").read_text())
    metadata = {"defectsmith": json.dumps(fixture["info"])}
    save_file(fixed_tensors(fixture["shapes"]), tmp_path / "model", metadata)
    predictions = predict(load_model(tmp_path / "model", "cpu"), PHOTOS)
    assert [p.score for p in predictions] == pytest.approx(fixture["scores"], rel=1e-3)


@pytest.mark.parametrize("method", ["pretrained", "classifier", "patch", "padim"])
def test_format_1_models_that_learnt_give_the_scores_and_maps_they_gave(method, weights, tmp_path):
    scores, maps = write_learnt_model(method, weights, tmp_path / "model")
    model = load_model(tmp_path / "model", "cpu")
    predictions = predict(model, PHOTOS)
    assert [p.score for p in predictions] == pytest.approx(scores, rel=1e-4)
    found = [p.anomalies.at((64, 64)) for p in predictions]
    np.testing.assert_allclose(found, maps, atol=1e-3 * np.ptp(maps))


def test_the_upgrade_leaves_to_the_defaults_only_settings_that_scoring_never_reads(
    weights, tmp_path, monkeypatch
):
    read = set()

    def watched(settings, name):
        read.add(name)
        return object.__getattribute__(settings, name)

    write_learnt_model("patch", weights, tmp_path / "model")
    monkeypatch.setattr(PatchSettings, "__getattribute__", watched)
    predict(tmp_path / "model", PHOTOS, device="cpu")
    stated = upgraded_header({"method": "patch"})["settings"]
    assert read & PatchSettings.model_fields.keys() - {"pooling", "floor"} == stated.keys()


def test_a_format_1_model_exports_but_cannot_be_taught(weights, tmp_path):
    scores, _ = write_learnt_model("pretrained", weights, tmp_path / "model")
    exported = export(tmp_path / "model", tmp_path / "model.onnx")
    assert [p.score for p in predict(exported, PHOTOS)] == pytest.approx(scores, rel=1e-3)
    with pytest.raises(DefectsmithError, match="format 1"):
        teach(tmp_path / "model", tmp_path / "new.safetensors", false_reject=0.1)
