"""GPUs, and as much of their code as a CPU can check."""

import subprocess
import sys
import warnings
from functools import cache

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import synth_eval
from synth import DefectsmithError
from synth_eval.methods.base import Detector
from synth_eval.options import METHODS
from synth_eval.runs import dispatch
from synth_eval.tensors import devices, precision
from synth_eval.tensors.devices import devices_for, memory_format, pick_device
from synth_eval.training.trainer import Trainer

from .helpers import quick_generate

GPUS = [
    pytest.param(
        "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
    ),
    pytest.param(
        "mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no MPS")
    ),
]


@pytest.fixture
def cards(monkeypatch):
    """Pretend to have CUDA cards of these compute capabilities."""

    def install(*capabilities, is_available=lambda: True, built=("sm_75", "sm_80", "sm_90")):
        monkeypatch.setattr(devices, "_cuda_problems", cache(devices._cuda_problems.__wrapped__))
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
        monkeypatch.setattr(torch.cuda, "is_available", is_available)
        monkeypatch.setattr(torch.cuda, "get_device_capability", capabilities.__getitem__)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: built)

    return install


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("method", METHODS)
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


def test_a_run_takes_every_usable_cuda_device_unless_one_is_named(cards):
    cards((8, 6), (6, 1), (9, 0))
    assert devices_for(None) == ["cuda:0", "cuda:2"]
    assert devices_for("cuda:2") == ["cuda:2"]
    assert devices_for("cpu") == ["cpu"]


def test_a_card_behind_an_old_driver_gives_way_to_the_cpu(cards, caplog):
    cards((8, 0), is_available=lambda: warnings.warn("The driver is too old", stacklevel=1))
    assert pick_device().type == "cpu" and devices_for(None) == ["cpu"]
    assert caplog.text.count("driver is too old") == 1
    with pytest.raises(DefectsmithError, match=r"driver is too old.*Use cpu"):
        pick_device("cuda")


@pytest.mark.parametrize(
    ("card", "built", "device"),
    [
        ((7, 0), ["sm_75", "compute_120"], "cpu"),
        ((8, 9), ["sm_75", "sm_86"], "cuda"),
        ((9, 0), ["sm_90a"], "cuda"),
        ((12, 0), ["sm_90"], "cpu"),
        ((12, 0), ["sm_90", "compute_90"], "cuda"),
        ((9, 4), ["gfx942"], "cuda"),
    ],
)
def test_a_card_is_used_only_if_torch_has_kernels_for_it(card, built, device, cards, caplog):
    cards(card, built=built)
    assert pick_device().type == device
    assert ("no kernels" in caplog.text) == (device == "cpu")


@pytest.mark.parametrize(("rank", "device"), [(0, "cuda:0"), (1, "cuda:1"), (2, "cuda:0")])
def test_a_hosts_dask_workers_share_out_its_cards(rank, device, cards, monkeypatch):
    cards((8, 0), (8, 0))
    monkeypatch.setattr(devices, "worker_rank", lambda: rank)
    assert str(pick_device()) == str(pick_device("cuda")) == device


def test_a_run_on_a_gpu_says_that_seeds_do_not_repeat(monkeypatch, caplog):
    caplog.set_level("INFO")
    monkeypatch.setattr(dispatch, "devices_for", lambda name: ["cuda:0"])
    monkeypatch.setattr(dispatch, "pick_device", lambda name: torch.device("cpu"))
    with dispatch.dispatch([], None, None, print):
        assert "does not repeat" in caplog.text


def test_mps_never_trains_in_channels_last():
    assert memory_format(torch.device("mps")) == torch.contiguous_format
    assert memory_format(torch.device("cuda")) == torch.channels_last


def test_scoring_turns_off_the_tf32_that_a_caller_turned_on():
    """In a process of its own, since torch cannot be put back as it started."""
    code = """
import torch
from synth_eval.tensors.precision import exact_precision
torch.backends.fp32_precision = "tf32"
kinds = torch.backends.cuda.matmul, torch.backends.cudnn.conv
with exact_precision():
    print(*(kind.fp32_precision for kind in kinds))
print(*(kind.fp32_precision for kind in kinds), torch.backends.cudnn.allow_tf32)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.splitlines() == ["ieee ieee", "tf32 tf32 True"]


def test_densities_stay_in_fp32_where_bf16_is_native(run, dataset, monkeypatch):
    dtypes, distances = set(), Detector.distances

    def watched(detector, features):
        dtypes.add((torch.eye(2) @ torch.eye(2)).dtype)
        return distances(detector, features)

    monkeypatch.setattr(precision, "has_native_bf16", lambda device: True)
    monkeypatch.setattr(Detector, "distances", watched)
    run(dataset.root)
    assert dtypes == {torch.float32}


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


def test_the_classifiers_training_never_waits_for_the_device(run, dataset, monkeypatch):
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
    run(dataset.root, method="classifier", steps=8)
    assert "convolution_backward" in operations
    assert not operations & {"_local_scalar_dense", "nonzero", "masked_select", "_unique2"}
