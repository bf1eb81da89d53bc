"""Files of format 1 must open in every later release. Never regenerate the fixture."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from synth import load_recipe, open_dataset
from synth.plumbing.images import read_image, resize
from synth_eval import load_model, predict
from synth_eval.production.model import score_images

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
    assert [p.score for p in predict(model, PHOTOS)] == pytest.approx(scores, rel=1e-4)
    images = [resize(read_image(path), (64, 64)) for path in sorted(PHOTOS.rglob("*.png"))]
    found = [scored.map for scored in score_images(model.detector, images)]
    np.testing.assert_allclose(found, maps, atol=1e-3 * np.ptp(maps))
