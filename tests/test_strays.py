"""Defective photos filed among the good ones."""

import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from synth import DefectsmithError
from synth.plumbing.progress import silent
from synth.rendered import Staging, render
from synth_eval import Options, predict
from synth_eval.calibration.scenes import Scene
from synth_eval.calibration.strays import suspects
from synth_eval.models.fitting import fit_model
from synth_eval.models.validation import Validation
from synth_eval.results import wording
from synth_eval.settings import settings_for
from synth_eval.training.trainer import Trainer

from .helpers import quick_generate, save

STRAYS = ["train/good/bracket.png", "train/good/broken.png"]


def with_more_good(parts, folder, images):
    source = shutil.copytree(parts / "rendered_gear", folder / "rendered_gear")
    for name, image in images.items():
        save(source / name, image)
    return quick_generate(source, folder, "size: 96", count=120)


@pytest.fixture(scope="module")
def spoilt(parts, tmp_path_factory):
    rng = np.random.default_rng(5)
    bracket, _ = render(Staging("bracket", part=(60, 60, 70)), 96, rng)
    broken, _ = render(Staging(shadow=0.25), 96, rng)
    broken[25:45, 40:70] = 20
    return with_more_good(
        parts, tmp_path_factory.mktemp("spoilt"), dict(zip(STRAYS, (bracket, broken), strict=True))
    )


@pytest.mark.parametrize("method", ["patch", "padim"])
def test_strays_are_named_shown_and_kept_out_of_the_fit_and_the_threshold(
    method, run, spoilt, summary
):
    made = run(spoilt.root, method=method, steps=15)
    (result,), clean = made.run.results, next(r for r in summary.run.results if r.method == method)
    assert result.strays == STRAYS and result.held_out == 40
    assert result.defects_caught >= clean.defects_caught - 1 / 8
    verdicts = predict(
        made.folder / result.model, [spoilt.root / "rendered_gear" / n for n in STRAYS]
    )
    assert [prediction.verdict for prediction in verdicts] == ["defective"] * 2
    assert all(name in wording.notes(made)["rendered_gear"][0] for name in STRAYS)
    assert (made.folder / "report.html").read_text().count("<b>Set aside</b>") == 2


@pytest.mark.parametrize("method", ["pretrained", "classifier"])
def test_whole_frame_methods_set_their_threshold_as_if_a_stray_had_never_been_there(
    method, spoilt, weights
):
    options = Options("resnet18", weights, device="cpu")
    fitted = fit_model(spoilt, "rendered_gear", settings_for(method, 3), options)
    assert STRAYS[0] in [scene.name for scene in fitted.strays]
    detector = fitted.model.detector
    trainer = Trainer(fitted.frames, fitted.scenes, torch.Generator(), "", silent)
    clean = Validation(detector, trainer, with_probes=False).distances
    scores = [detector.score_of(clean[scene.photo.file_name]).item() for scene in fitted.scenes]
    assert fitted.model.info.held_out_scores == pytest.approx(scores, rel=5e-3)


def test_no_clean_photo_is_set_aside(summary):
    assert [result.strays for result in summary.run.results] == [[]] * 5


@pytest.mark.parametrize(("keep", "strays"), [("bracket.png", STRAYS[1:]), ("*", [])])
def test_the_user_can_keep_a_stray(keep, strays, run, spoilt, weights):
    options = Options("resnet18", weights, keep=(keep,))
    assert run(spoilt.root, method="padim", options=options).run.results[0].strays == strays


def test_keeping_a_photo_that_is_not_there_is_refused(run, spoilt, weights):
    with pytest.raises(DefectsmithError, match=r"--keep brocken\.png fits no"):
        run(spoilt.root, options=Options("resnet18", weights, keep=("brocken.png",)))


def test_a_rare_variant_survives(run, parts, tmp_path):
    rng, blue = np.random.default_rng(5), Staging(part=(50, 90, 170), shadow=0.25)
    images = {f"train/good/blue{n}.png": render(blue, 96, rng)[0] for n in range(3)}
    made = run(with_more_good(parts, tmp_path, images).root, method="patch", steps=15)
    assert made.run.results[0].strays == []


def by_scene(scenes, values):
    return dict(zip(scenes, values.tolist(), strict=True))


@given(st.sampled_from([20, 40, 300]), st.integers(0, 999))
def test_long_tails_are_seldom_suspected_and_gross_strays_always(count, seed):
    rng, scenes = np.random.default_rng(seed), [Scene(number) for number in range(count)]
    tails = [suspects(by_scene(scenes, rng.gumbel(0, 0.1, count))) for _ in range(100)]
    assert sum(map(len, tails)) <= 0.02 * 100 * count
    scores = np.concatenate([[3, 3], rng.gumbel(0, 0.1, count - 2)])
    assert suspects(by_scene(scenes, scores))[:2] == scenes[:2]


def test_a_high_score_is_suspect_only_if_training_raised_it():
    scenes = [Scene(number) for number in range(40)]
    untrained = np.array([0.25, 0.05, *np.linspace(-0.1, 0.1, 38)])
    trained = np.array([0.25, 0.25, *untrained[2:]])
    assert suspects(by_scene(scenes, trained), by_scene(scenes, untrained)) == [scenes[1]]
