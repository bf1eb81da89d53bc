"""Fitting and scoring on a CUDA card that is not there.

Fake tensors have a device and a shape but no values, and mixing two devices raises.
"""

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode

from synth_eval import Options
from synth_eval.backbones.weights import read_weights
from synth_eval.models import fitting
from synth_eval.options import METHODS
from synth_eval.settings import settings_for

from .helpers import photo, quick_generate, save

CUDA = torch.device("cuda:0")


class Generator(torch.Generator):
    """One on a card needs the card."""

    device = CUDA

    def __new__(cls, device):
        assert device == CUDA
        return super().__new__(cls)

    def __init__(self, device):
        pass


class WithoutGenerators(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), options=None):
        options = {key: value for key, value in (options or {}).items() if key != "generator"}
        return function(*arguments, **options)


def convert(network, function, recurse=True):
    """`Module.to` swaps tensors in place, which fake ones do not allow."""
    for module in network.modules():
        for name, value in module.named_parameters(recurse=False):
            converted = function(value.detach())
            setattr(module, name, torch.nn.Parameter(converted, value.requires_grad))
        for name, value in module.named_buffers(recurse=False):
            setattr(module, name, function(value))
    return network


@pytest.fixture
def fake_cuda(weights, monkeypatch):
    def values(tensor):
        if not tensor.is_floating_point():
            return np.zeros(tuple(tensor.shape), np.uint8)
        return np.linspace(1, 1.1, tensor.numel(), dtype=np.float32).reshape(tuple(tensor.shape))

    def to_numpy(tensor):
        assert tensor.device.type == "cpu"
        return values(tensor)

    state, mode = read_weights(weights), FakeTensorMode(allow_non_fake_inputs=True)
    monkeypatch.setattr(fitting, "read_weights", lambda path: state)
    monkeypatch.setattr(fitting, "pick_device", lambda name: CUDA)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device=None: (7, 5))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (10**10, 10**10))
    monkeypatch.setattr(torch, "Generator", Generator)
    monkeypatch.setattr(FakeTensor, "numpy", to_numpy, raising=False)
    monkeypatch.setattr(FakeTensor, "tolist", lambda tensor: values(tensor).tolist())
    monkeypatch.setattr(FakeTensor, "__bool__", lambda tensor: False, raising=False)
    monkeypatch.setattr(torch.nn.Module, "_apply", convert)
    monkeypatch.setattr(FakeTensor, "__deepcopy__", lambda tensor, memo: tensor, raising=False)
    # The autograd engine would start a thread for the card.
    monkeypatch.setattr(torch, "enable_grad", torch.no_grad)
    monkeypatch.setattr(FakeTensor, "backward", lambda tensor: None, raising=False)
    with mode, WithoutGenerators():
        yield


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    folder = tmp_path_factory.mktemp("few")
    for seed in range(4):
        save(folder / f"gear/{seed}.png", photo(seed))
    return quick_generate(folder / "gear", folder, count=10)


@pytest.mark.parametrize("method", METHODS)
def test_fitting_and_scoring_keep_to_the_card(method, few, weights, fake_cuda):
    settings, options = settings_for(method, steps=1), Options("resnet18", weights)
    fitted = fitting.fit_model(few, "gear", settings, options, with_probes=True)
    for model in filter(None, [fitted.model, fitted.control]):
        assert {tensor.device for tensor in model.detector.state_dict().values()} == {CUDA}
        ((_, anomaly_map),) = model.inspect([photo()])
        assert anomaly_map.shape == (64, 64)
