"""Rebuilding format-1 models, which are too large to keep whole.

`learnt_METHOD.safetensors` holds what release 0.2.0 learnt from rendered gears, and the scores and
maps that it gave to the models built here. Only the whitening's off-diagonal is a stand-in.
"""

import json
import math
import zlib
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

FORMAT_1 = Path(__file__).parent / "fixtures/format_1"
PHOTOS = FORMAT_1 / "dataset/rendered_gear/test"


def fixed_tensors(shapes):
    """Stand-ins for weights: the same values on every machine."""
    tensors = {}
    for name, shape in shapes.items():
        stream = np.random.RandomState(zlib.crc32(name.encode()))
        values = stream.standard_normal(shape) / math.sqrt(math.prod(shape[1:]))
        if name.endswith(("running_var", "std", "usual_place")):
            values = np.abs(values) + 0.5
        tensors[name] = np.array(values, np.float32)
    return tensors | ({"channels": np.arange(100) * 4} if "channels" in shapes else {})


def write_learnt_model(method, weights, path):
    """Returns the scores and maps that this model must give to `PHOTOS`."""
    fixture = FORMAT_1 / f"learnt_{method}.safetensors"
    tensors = load_file(fixture)
    expected = tensors.pop("scores", None), tensors.pop("maps", None)
    tensors = {k: v.astype(np.float32) if v.dtype == np.float16 else v for k, v in tensors.items()}
    (key,) = (key for key in tensors if key.endswith("whitening"))
    side = tensors[key].shape[1]
    noise = np.triu(np.random.RandomState(0).standard_normal((side, side)), 1) / side**0.5
    tensors[key] = (tensors[key][:, None] * (np.eye(side) + noise)).astype(np.float32)
    names = json.loads((FORMAT_1 / f"model_{method}.json").read_text())["shapes"]
    tensors |= {name: value for name, value in _trunk(load_file(weights)) if name in names}
    with safe_open(fixture, "numpy") as file:
        save_file(tensors, path, file.metadata())
    return expected


def _trunk(resnet):
    """ImageNet's ResNet18 under format 1's names, with batch norm folded in."""
    yield "trunk.mean", 255 * np.float32([0.485, 0.456, 0.406]).reshape(3, 1, 1)
    yield "trunk.std", 255 * np.float32([0.229, 0.224, 0.225]).reshape(3, 1, 1)
    for conv in (key.removesuffix(".weight") for key in resnet if resnet[key].ndim == 4):
        norm = conv.replace("conv", "bn").replace("downsample.0", "downsample.1")
        gain = resnet[f"{norm}.weight"] / np.sqrt(resnet[f"{norm}.running_var"] + 1e-5)
        name = "trunk.stem.0" if conv == "conv1" else f"trunk.stages.{int(conv[5]) - 1}{conv[6:]}"
        yield f"{name}.weight", resnet[f"{conv}.weight"] * gain[:, None, None, None]
        yield f"{name}.bias", resnet[f"{norm}.bias"] - gain * resnet[f"{norm}.running_mean"]
