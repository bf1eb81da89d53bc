"""ImageNet ResNets, and where their weights come from."""

import logging
from itertools import pairwise
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision import models

from synth.plumbing.errors import DefectsmithError

from ..options import Backbone

Weights = dict[str, Tensor]


class Trunk(nn.Module):
    """A ResNet's stem and its first stages, taking RGB values from 0 to 255."""

    mean: Tensor
    std: Tensor

    def __init__(self, name: Backbone, weights: Weights | None, stages: int = 4) -> None:
        """`weights` is None only for a model whose saved state is about to be loaded."""
        super().__init__()
        with torch.device("meta"):  # skips a slow random initialisation
            resnet = getattr(models, name)()
        del resnet.fc
        resnet.to_empty(device="cpu")
        if weights is not None:
            _load_into(resnet, weights, name)
        self.stem = nn.Sequential(resnet.conv1, resnet.bn1, resnet.relu, resnet.maxpool)
        self.stages = nn.ModuleList(getattr(resnet, f"layer{n + 1}") for n in range(stages))
        base = 64 * resnet.layer1[0].expansion
        self.channels = [base * 2**n for n in range(stages)]
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))
        self.eval()

    def forward(self, images: Tensor) -> list[Tensor]:
        """(N, 3, H, W) to each stage's features."""
        x = ((images - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        features = [self.stem(x)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return features[1:]

    def fold_batch_norm(self) -> "Trunk":
        """The same function in fewer passes over memory, with the statistics fixed for good."""
        for parent in list(self.modules()):
            for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
                if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                    setattr(parent, norm_name, nn.Identity())
        return self


def weights_file(name: Backbone, given: Path | None) -> Path:
    """The user's file, or else the backbone's ImageNet weights from Hugging Face."""
    if given:
        if not given.is_file():
            raise DefectsmithError(f"{given} is not a file. Check --weights.")
        return given.resolve()
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    repository = f"timm/{name}.tv_in1k"
    cached = try_to_load_from_cache(repository, "model.safetensors")
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, "model.safetensors"))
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


def _load_into(resnet: nn.Module, weights: Weights, name: Backbone) -> None:
    state = resnet.state_dict()
    for key, slot in state.items():
        if key.endswith("num_batches_tracked"):
            slot.zero_()
        elif getattr(weights.get(key), "shape", None) != slot.shape:
            raise DefectsmithError(
                f"The weights are not a {name}'s: {key} is missing or has another shape. "
                "Check --weights and --backbone."
            )
        else:
            slot.copy_(weights[key])
