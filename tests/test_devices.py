"""GPUs, and as much of their code as a CPU can check."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import synth_eval
from synth import DefectsmithError
from synth_eval import dispatch
from synth_eval.learning.device import devices_for
from synth_eval.learning.training import Trainer

from .helpers import quick_generate

GPUS = [
    pytest.param(
        "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
    ),
    pytest.param(
        "mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no MPS")
    ),
]


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("method", ["pretrained", "classifier", "patch", "padim"])
def test_a_gpu_model_scores_the_same_on_the_cpu(method, device, run, dataset):
    summary = run(dataset.root, method=method, steps=15, device=device)
    model = synth_eval.load_model(summary.folder / summary.run.results[0].model, "cpu")
    tested = summary.entries[0].details[0].test
    again = synth_eval.predict(model, [dataset.root / image.file for image in tested])
    assert [p.score for p in again] == pytest.approx([i.score for i in tested], rel=2e-3, abs=2e-3)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA GPUs")
def test_seeds_spread_over_real_gpus(run, dataset):
    summary = run(dataset.root, method="patch", steps=15, device=None, seeds=3)
    assert [result.image_auroc > 0.8 for result in summary.run.results] == [True] * 3


def test_a_run_takes_every_cuda_device_unless_one_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    assert devices_for(None) == ["cuda:0", "cuda:1", "cuda:2"]
    assert devices_for("cuda:1") == ["cuda:1"]
    assert devices_for("cpu") == ["cpu"]


def test_two_devices_give_the_results_of_one(run, dataset, monkeypatch):
    alone = run(dataset.root, "a", categories=[], seeds=2).run.results
    monkeypatch.setattr(dispatch, "devices_for", lambda name: ["cpu", "cpu"])
    spread = run(dataset.root, "b", categories=[], seeds=2).run.results
    assert [result.model for result in spread] == [result.model for result in alone]
    assert [r.threshold for r in spread] == pytest.approx([r.threshold for r in alone], rel=0.05)


def test_an_error_on_one_of_two_devices_stops_the_run(run, parts, tmp_path, monkeypatch):
    lone_sample = quick_generate(parts, tmp_path, count=1)
    monkeypatch.setattr(dispatch, "devices_for", lambda name: ["cpu", "cpu"])
    with pytest.raises(DefectsmithError, match="too few synthetic"):
        run(lone_sample.root, method="patch", seeds=12)


@pytest.mark.parametrize("method", ["classifier", "patch"])
def test_training_never_waits_for_the_device(method, run, dataset, monkeypatch):
    operations, minimise = set(), Trainer.minimise

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            operations.add(operation.overloadpacket.__name__)
            return operation(*arguments, **options or {})

    def watched(*arguments):
        with Watch(), monkeypatch.context() as patch:
            patch.setattr(torch.Tensor, "tolist", None)
            minimise(*arguments)

    monkeypatch.setattr(Trainer, "minimise", watched)
    run(dataset.root, method=method, steps=8)
    assert "convolution_backward" in operations
    assert not operations & {"_local_scalar_dense", "nonzero", "masked_select", "_unique2"}
