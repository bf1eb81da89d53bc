"""Learning from real examples, and the segmenter that measures what a dataset teaches."""

from unittest import mock

import pytest
import torch

import synth_eval
from synth import open_dataset
from synth.plumbing.errors import DefectsmithError
from synth_eval.calibration import choice
from synth_eval.calibration.choice import mixes_for, with_examples
from synth_eval.models.fitting import fit_model
from synth_eval.settings import PatchSettings

from .helpers import light_patch, quick_generate


@pytest.fixture(scope="module")
def multiplied(parts, tmp_path_factory):
    """Two datasets with the same examples, and different synthetic defects."""
    return [
        quick_generate(parts / "rendered_gear", tmp_path_factory.mktemp("made"), extra, 40)
        for extra in ("examples: 2", "examples: 2\ntransplant_share: 0")
    ]


def test_the_control_learns_from_the_examples_alone(run, multiplied):
    first, second = (
        run(made.root, out, "segmenter", steps=30).entries[0]
        for made, out in zip(multiplied, "ab", strict=True)
    )
    details = first.details[0], second.details[0]
    assert details[0].control_scores == pytest.approx(details[1].control_scores, abs=1e-3)
    assert [i.score for i in details[0].test] != [i.score for i in details[1].test]
    assert first.results[0].pixel_auroc > 0.8
    assert first.results[0].control.pixel_auroc > 0.8


@light_patch()
def test_with_examples_patchs_heads_count_for_more(run, multiplied, summary):
    (result,) = run(multiplied[0].root, method="patch").run.results
    (plain,) = (own for own in summary.run.results if own.method == "patch")
    assert result.settings.mix.head > plain.settings.mix.head
    assert not result.settings.example_heads and not plain.settings.example_heads


def fit_patches(datasets, weights):
    options = synth_eval.Options("resnet18", weights, device="cpu", keep=("*",))
    return [
        fit_model(
            open_dataset(made.root), "rendered_gear", PatchSettings(steps=3, views=0), options
        )
        for made in datasets
    ]


@pytest.fixture(scope="module")
def patches(multiplied, weights):
    """With example heads, as if the photos were few."""
    with mock.patch.object(choice, "FEW", 1000):
        return fit_patches(multiplied, weights)


def test_patchs_example_heads_owe_nothing_to_synthetic_defects(patches):
    first, second = (
        [head.narrow[0].weight for head in fitted.model.detector.heads] for fitted in patches
    )
    assert list(map(torch.allclose, first, second)) == [False, False, True, True]


@pytest.mark.parametrize("hand", range(3))
def test_a_hand_is_read_by_one_head_of_each_sort(hand, patches):
    own, control = patches[0].model.detector, patches[0].control.detector
    (image,) = patches[0].frames.batches([patches[0].scenes[0].photo])
    stages = own.trunk(image)
    mixed, real = (own.heads[first + hand % 2](stages)[:, :1] for first in (0, 2))
    torch.testing.assert_close(own.readings(stages, hand)["defect"], (mixed + real) / 2)
    torch.testing.assert_close(control.readings(stages, hand)["defect"], real)


@pytest.mark.parametrize(
    ("is_surface", "side", "scenes", "has_them"),
    [(False, 320, 50, False), (False, 320, 8, True), (True, 320, 50, True), (False, 900, 50, True)],
)
def test_example_heads_serve_all_but_an_object_with_many_photos(is_surface, side, scenes, has_them):
    mixes = mixes_for(is_surface, (side, side), scenes)
    settings = with_examples(PatchSettings(mixes=mixes))
    assert settings.example_heads == has_them
    assert (settings.mix.peak_cells < mixes[0].peak_cells) == (has_them and side == 320)


def test_without_example_heads_the_control_still_has_a_head_for_each_hand(multiplied, weights):
    first, second = fit_patches(multiplied, weights)
    assert len(first.model.detector.heads) == len(first.control.detector.heads) == 2
    assert first.control.info.held_out_scores == pytest.approx(
        second.control.info.held_out_scores, abs=1e-3
    )


def test_a_saved_model_keeps_its_example_heads(patches, tmp_path):
    fitted = patches[0]
    fitted.model.save(tmp_path / "model.safetensors")
    again = synth_eval.load_model(tmp_path / "model.safetensors", "cpu")
    (image,) = fitted.frames.batches([fitted.scenes[0].photo])
    torch.testing.assert_close(again.detector(image).score, fitted.model.detector(image).score)


def test_a_segmenter_takes_a_new_rate_but_no_photos(summary, parts, tmp_path):
    model = summary.folder / "models/rendered_gear/segmenter-seed0.safetensors"
    new = synth_eval.teach(model, tmp_path / "new.safetensors", false_reject=0.5)
    assert new.info.threshold < synth_eval.load_model(model).info.threshold
    with pytest.raises(DefectsmithError, match="no density"):
        synth_eval.teach(model, tmp_path / "m.safetensors", good=parts / "rendered_gear/test/good")
