"""The backbones, by name."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from synth.plumbing.errors import DefectsmithError

from ..options import Backbone
from .families import efficientnet, resnet
from .trunk import Trunk
from .weights import Weights, download


class _Entry(NamedTuple):
    family: Callable[[Backbone, Weights | None], Trunk]
    tag: str  # its weights are timm/NAME.TAG on Hugging Face
    revision: str | None


_BACKBONES: dict[Backbone, _Entry] = {
    "resnet18": _Entry(resnet, "tv_in1k", "bbd144b3e5565108aad885f145491d11bc6ce807"),
    "resnet34": _Entry(resnet, "tv_in1k", "1b7b21cca82ff974d341713f777bf740c2db38c4"),
    "wide_resnet50_2": _Entry(resnet, "tv_in1k", "343c5fa59ca8a131e0cdf42144a641b36a0387c2"),
    "efficientnet_b0": _Entry(efficientnet, "ra_in1k", "1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a"),
    "efficientnet_b5": _Entry(efficientnet, "sw_in12k_ft_in1k", None),
}


def build_trunk(name: Backbone, weights: Weights | None) -> Trunk:
    """`weights` is None only for a model whose saved state is about to be loaded."""
    return _BACKBONES[name].family(name, weights)


def weights_file(name: Backbone, given: Path | None) -> Path:
    """The user's file, or else the backbone's ImageNet weights."""
    if given is None:
        return download(f"timm/{name}.{_BACKBONES[name].tag}", _BACKBONES[name].revision)
    if not given.is_file():
        raise DefectsmithError(f"{given} is not a file. Check --weights.")
    return given.resolve()
