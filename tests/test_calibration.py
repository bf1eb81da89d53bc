"""Folds and thresholds."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from synth import DefectsmithError
from synth_eval import Options
from synth_eval.calibration.scenes import deal, scenes_of
from synth_eval.calibration.threshold import choose_threshold, false_reject_bound, promised_rate
from synth_eval.methods import head
from synth_eval.methods.classifier import Classifier
from synth_eval.models.fitting import fit_model
from synth_eval.settings import ClassifierSettings, PatchSettings, settings_for


@pytest.mark.parametrize(("count", "rate"), [(4, 0.05), (19, 0.05), (39, 0.05), (199, 0.01)])
def test_the_threshold_rejects_the_share_it_promises(count, rate):
    rng = np.random.default_rng(0)
    rejected = np.array([1 - choose_threshold(rng.random(count), rate) for _ in range(3000)])
    assert rejected.mean() == pytest.approx(promised_rate(count, rate), rel=0.08)
    assert (rejected < false_reject_bound(count, rate)).mean() == pytest.approx(0.95, abs=0.015)


@given(st.integers(0, 999), st.integers(1, 10))
def test_every_image_is_dealt_once_and_stays_with_its_source(dataset, seed, hands):
    scenes = [
        scene for hand in deal(scenes_of(dataset, "rendered_gear", seed), hands) for scene in hand
    ]
    rows = [row for scene in scenes for row in scene.shots + scene.synthetic + scene.probes]
    assert len(rows) == len({row.file_name for row in rows}) == 40 + 120
    for scene in scenes:
        assert {row.source for row in scene.synthetic + scene.probes} == {scene.photo.file_name}


def with_scenes(dataset, name_of):
    good = dataset.select("rendered_gear", "train")
    rows = [row.model_copy(update={"scene": name_of(n)}) for n, row in enumerate(good)]
    return replace(dataset, rows=rows)


def test_shots_of_one_scene_share_a_fold_and_count_once(dataset):
    scenes = scenes_of(with_scenes(dataset, lambda n: str(n // 5)), "rendered_gear", 0)
    assert [len(scene.shots) for scene in scenes] == [5] * 8
    with pytest.raises(DefectsmithError, match="40 good photos of only 3 different scenes"):
        scenes_of(with_scenes(dataset, lambda n: str(n % 3)), "rendered_gear", 0)


def test_copies_in_a_dataset_that_names_no_scenes_count_once(dataset):
    unnamed = with_scenes(dataset, lambda n: None)
    same = dict.fromkeys((row.file_name for row in unnamed.rows[:20]), "same")
    copies = replace(unnamed, checksums=dataset.checksums | same)
    assert len(scenes_of(copies, "rendered_gear", 0)) == 21


def test_each_photo_is_scored_by_a_density_that_never_saw_it(dataset, weights):
    good = dataset.select("rendered_gear", "train")[:6]
    settings, options = settings_for("pretrained"), Options("resnet18", weights, device="cpu")
    fitted = fit_model(replace(dataset, rows=good), "rendered_gear", settings, options)
    photo = fitted.scenes[0].photo
    others = replace(dataset, rows=[row for row in good if row != photo])
    unseen = fit_model(others, "rendered_gear", settings, options).model
    scores = [next(m.inspect([dataset.image(photo.file_name)]))[0] for m in (unseen, fitted.model)]
    assert fitted.model.info.held_out == 6
    assert fitted.model.info.held_out_scores[0] == pytest.approx(scores[0], rel=0.01)
    assert scores[1] < scores[0] / 2  # the model itself has learnt from it


@pytest.mark.parametrize(("draws_each", "tuned_on", "judges"), [(1, 21, 19), (25, 40, 40)])
def test_long_fine_tuning_never_sees_the_photos_that_set_the_threshold(
    draws_each, tuned_on, judges, dataset, weights, monkeypatch
):
    seen = []
    monkeypatch.setattr(Classifier, "_fine_tune", lambda _, trainer: seen.extend(trainer.scenes))
    settings = ClassifierSettings(steps=10, most_draws_each=draws_each)
    fitted = fit_model(dataset, "rendered_gear", settings, Options("resnet18", weights))
    assert seen == fitted.scenes[:tuned_on] and len(fitted.scenes) == 40
    untuned = fitted.control.info.held_out_scores
    assert fitted.model.info.held_out_scores == pytest.approx(untuned[-judges:])


def test_each_photo_is_scored_by_a_head_that_never_saw_it(dataset, weights, monkeypatch):
    """Head 0 is made to cry wolf, which must show on the scenes that head 1 learnt from."""
    learnt, lessons = [], head.Lessons

    def train(heads, *arguments):
        head.train_heads(heads, *arguments)
        heads[0].decide[-1].bias[0] += 1000

    monkeypatch.setattr(head, "Lessons", lambda *a: learnt.extend(a[1]) or lessons(*a))
    monkeypatch.setattr("synth_eval.methods.patch.train_heads", train)
    options = Options("resnet18", weights, device="cpu", keep=("*",))
    with torch.no_grad():
        fitted = fit_model(dataset, "rendered_gear", PatchSettings(steps=1, views=0), options)
    scores = zip(fitted.scenes, fitted.model.info.held_out_scores, strict=True)
    assert [scene for scene, score in scores if score > 500] == learnt[1]
