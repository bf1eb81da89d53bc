"""Seeded floors, on rendered parts hard enough that a method which learns nothing falls short."""

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.metrics import roc_auc_score

import synth_eval
from synth.rendered import Staging, damage, render
from synth_eval.options import METHODS

from .helpers import quick_generate, save

SIZE = 64
STAGING = Staging("bracket", shadow=0.3, radius=0.42)


@pytest.fixture(scope="module")
def hard(weights, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("hard"), np.random.default_rng(0)
    for place in ("train/good", "test/good"):
        for n in range(40):
            save(folder / f"part/{place}/{n}.png", render(STAGING, SIZE, rng)[0])
    for n in range(40):
        good, part = render(STAGING, SIZE, rng)
        bad, mask = damage(good, part, ("scratch", "spot")[n % 2], rng)
        save(folder / f"part/test/faint/{n}.png", (0.4 * good + 0.6 * bad).round().astype(np.uint8))
        save(folder / f"part/ground_truth/faint/{n}.png", mask)
    recipe = f"size: {SIZE}\ndefects_per_image: 1"
    dataset = quick_generate(folder / "part", folder, recipe, count=600)
    options = synth_eval.Options("resnet18", weights, steps=60, device="cpu")
    return folder, synth_eval.run(dataset.root, folder / "run", methods=METHODS, options=options)


@pytest.fixture(scope="module")
def results(hard):
    return {result.method: result for result in hard[1].run.results}


@pytest.mark.parametrize(
    ("method", "floor"), [("pretrained", 0.7), ("padim", 0.88), ("patch", 0.92)]
)
def test_each_method_keeps_its_floor(method, floor, results):
    assert results[method].image_auroc > floor


def test_the_heads_learn_where_defects_are(results):
    assert results["patch"].pixel_ap > 1.4 * results["patch"].control.pixel_ap


def test_fine_tuning_learns_to_tell_real_defects(hard, results):
    """By the network's own output, since at 64 px its Gaussians gain only about a point."""
    (folder, summary), result = hard, results["classifier"]
    classifier = synth_eval.load_model(summary.folder / result.model, "cpu").detector
    photos = sorted(folder.glob("part/test/*/*.png"))
    images = torch.tensor(np.stack([Image.open(photo) for photo in photos])).permute(0, 3, 1, 2)
    good, defective = classifier.logits(images.float()).T
    labels = [photo.parent.name != "good" for photo in photos]
    assert roc_auc_score(labels, defective - good) > result.control.image_auroc + 0.04
    assert result.image_auroc > 0.75
