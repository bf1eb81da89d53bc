"""Fetching and reading a backbone's ImageNet weights."""

import logging
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from synth.plumbing.errors import DefectsmithError

Weights = dict[str, Tensor]


def download(repository: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    cached = try_to_load_from_cache(repository, "model.safetensors", revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, "model.safetensors", revision=revision))
    except Exception as error:  # the hub's errors share no base class
        raise DefectsmithError(
            f"Could not download {repository} from huggingface.co ({type(error).__name__}). "
            "Fetch its model.safetensors on another machine and pass it with --weights."
        ) from error


def read_weights(path: Path) -> Weights:
    try:
        if path.suffix in (".pth", ".pt"):
            return dict(torch.load(path, map_location="cpu", weights_only=True))
        return load_file(path)
    except Exception as error:  # torch.load raises all sorts on a file that is not its own
        raise DefectsmithError(
            f"{path} does not hold weights. Give a .safetensors or a .pth state dict."
        ) from error


def fill(network: nn.Module, weights: Weights | None, name: str) -> None:
    """Give a network from the meta device its memory, and its weights if there are any."""
    network.to_empty(device="cpu")
    if weights is None:
        return
    for key, slot in network.state_dict().items():
        if key.endswith("num_batches_tracked"):
            slot.zero_()
        elif getattr(weights.get(key), "shape", None) != slot.shape:
            raise DefectsmithError(
                f"The weights are not a {name}'s: {key} is missing or has another shape. "
                "Check --weights and --backbone."
            )
        else:
            slot.copy_(weights[key])
