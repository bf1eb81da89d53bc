import re

import pytest
import torch
from safetensors.torch import save_file

from synth_eval import Options, predict
from synth_eval.backbones import build_trunk, weights_file
from synth_eval.backbones.weights import read_weights
from synth_eval.methods import build_detector
from synth_eval.methods.fullgrad import fullgrad_terms
from synth_eval.options import BACKBONES, METHODS
from synth_eval.settings import ClassifierSettings

from .helpers import light_patch
from .test_density import points


@pytest.mark.parametrize("name", BACKBONES)
def test_backbones_declare_their_channels_and_strides(name):
    trunk = build_trunk(name, None)
    declared = [(c, 64 // s, 96 // s) for c, s in zip(trunk.channels, trunk.strides, strict=True)]
    assert [stage.shape[1:] for stage in trunk(torch.zeros(1, 3, 64, 96))] == declared


@pytest.mark.parametrize("height", [1025, 1536, 1543])
def test_a_tall_frame_gives_the_same_features_in_bands(height, weights):
    stem, images = build_trunk("resnet18", read_weights(weights)).stem, points(1, 3, height, 20)
    torch.testing.assert_close(stem(images), torch.nn.Sequential(*stem)(images))


def test_weights_come_from_a_pinned_revision(monkeypatch):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, revision: revision)
    assert re.fullmatch("[0-9a-f]{40}", str(weights_file("resnet34", None)))


def test_the_folded_trunk_is_timms_efficientnet():
    import timm

    weights = read_weights(weights_file("efficientnet_b0", None))
    reference = timm.create_model("efficientnet_b0", features_only=True).eval()
    reference.load_state_dict(weights, strict=False)
    trunk, images = build_trunk("efficientnet_b0", weights), 128 + 40 * points(2, 3, 64, 64)
    expected = reference((images - trunk.mean) / trunk.std)[1:]
    torch.testing.assert_close(trunk(images), expected, atol=1e-2, rtol=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_on_an_efficientnet(method, run, dataset):
    summary = run(dataset.root, method=method, options=Options("efficientnet_b0", steps=1))
    first = summary.entries[0].details[0].test[0]
    (again,) = predict(summary.folder / summary.run.results[0].model, dataset.root / first.file)
    assert again.score == pytest.approx(first.score, abs=1e-2)


def test_efficientnet_b5_runs_from_a_file_of_weights(run, dataset, tmp_path):
    import timm

    torch.manual_seed(0)
    save_file(timm.create_model("efficientnet_b5").state_dict(), tmp_path / "b5.safetensors")
    options = Options("efficientnet_b5", tmp_path / "b5.safetensors")
    assert run(dataset.root, method="padim", options=options).run.results[0].pixel_auroc > 0.5


@light_patch()
def test_the_wide_backbone_runs(run, dataset):
    summary = run(dataset.root, method="patch", options=Options("wide_resnet50_2", steps=1))
    assert summary.run.results[0].image_auroc > 0.6


def test_the_folded_trunk_is_torchvisions_resnet(weights):
    from torchvision.models import resnet18
    from torchvision.transforms.functional import normalize

    reference = resnet18().eval()
    reference.load_state_dict(read_weights(weights))
    reference.fc = torch.nn.Identity()
    images = 128 + 40 * points(2, 3, 64, 64)
    expected = reference(normalize(images / 255, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))
    ours = build_trunk("resnet18", read_weights(weights))(images)[-1].mean((2, 3))
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=1e-3)


def test_fullgrad_terms_add_up_to_the_defect_logit(weights):
    classifier = build_detector(ClassifierSettings(), "resnet18", read_weights(weights), (64, 64))
    classifier = classifier.double()
    images = 128 + 40 * points(2, 3, 64, 64).double()

    def logit(batch):
        return classifier.output(classifier.trunk(batch)[-1].mean((2, 3)))[:, 1]

    total = sum(term.sum((1, 2, 3)) for term in fullgrad_terms(classifier, logit, images))
    torch.testing.assert_close(total + classifier.output.bias[1], logit(images))
