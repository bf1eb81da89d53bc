"""Each method is set against itself without the synthetic defects, and the run says so first."""

import json
from dataclasses import replace

import pytest
import torch

from synth_eval import Options
from synth_eval.models.fitting import fit_model
from synth_eval.results import wording
from synth_eval.settings import PatchSettings

from .helpers import light_patch, quick_generate


def entry_of(summary, method):
    return next(entry for entry in summary.entries if entry.method == method)


def test_methods_that_learn_from_synthetic_defects_have_a_control(summary):
    results = json.loads((summary.folder / "results.json").read_text())["results"]
    controls = {result["method"]: result["control"] for result in results if result["control"]}
    assert list(controls) == ["classifier", "patch", "segmenter"]
    assert controls["patch"].keys() <= results[0].keys()
    assert controls["patch"]["image_auroc"] == entry_of(summary, "patch").control_auroc.value


def test_the_classifiers_control_is_its_network_untuned(summary):
    untuned = [image.score for image in entry_of(summary, "pretrained").details[0].test]
    assert entry_of(summary, "classifier").details[0].control_scores == pytest.approx(untuned)


@light_patch()
def test_the_control_of_patch_owes_nothing_to_the_recipe(run, dataset, parts, tmp_path):
    other = quick_generate(parts, tmp_path, "size: 96\ndefects: {chip: {weight: 99}}", 120, seed=1)
    first, second = (
        run(made.root, out, "patch", steps=5).entries[0].details[0]
        for made, out in ((dataset, "a"), (other, "b"))
    )
    assert first.control_scores == pytest.approx(second.control_scores, abs=1e-3)
    assert [i.score for i in first.test] != pytest.approx([i.score for i in second.test], abs=1e-3)


def test_the_control_of_patch_finds_the_part_and_no_defects(dataset, weights):
    options = Options("resnet18", weights, device="cpu")
    fitted = fit_model(dataset, "rendered_gear", PatchSettings(steps=25, views=0), options)
    control, photo = fitted.control.detector, fitted.scenes[0].photo
    (image,) = fitted.frames.batches([photo])
    defect, part = control.heads[0](control.trunk(image))[0]
    truth = torch.from_numpy(dataset.mask(photo.object_mask)[::8, ::8])
    assert part[truth].mean() > part[~truth].mean() + 2
    assert defect.std() == 0


def test_the_answer_leads_with_the_difference_from_the_control(summary):
    patch, page = entry_of(summary, "patch"), (summary.folder / "report.html").read_text()
    (result,), answer = patch.results, wording.answers(summary)[0]
    added = 100 * (result.image_auroc - result.control.image_auroc)
    assert answer.startswith(f"patch: the synthetic defects add {added:+.1f}")
    assert answer.endswith(f"its control {result.control.caught_at_equal_rejects:.0%}.")
    assert "strengthen" not in page


@pytest.mark.parametrize(("rejected", "holds"), [(0.1, True), (0.45, False)])
def test_a_bound_that_the_test_photos_break_is_not_printed(rejected, holds, summary):
    patch = entry_of(summary, "patch")
    result = patch.results[0].model_copy(update={"good_rejected": rejected})
    note = wording.notes(replace(summary, entries=[replace(patch, results=[result])]))
    text = " ".join(note["rendered_gear"])
    assert ("is below" in text, "rejected 45%" in text) == (holds, not holds)
