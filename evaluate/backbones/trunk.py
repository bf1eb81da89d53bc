"""What every backbone provides."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from ..tensors.devices import memory_format


class Trunk(nn.Module):
    """A stem and its stages, taking RGB values from 0 to 255."""

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        stem: nn.Module,
        stages: Sequence[nn.Module],
        channels: Sequence[int],
        strides: Sequence[int],
    ) -> None:
        super().__init__()
        self.stem, self.stages = stem, nn.ModuleList(stages)
        self.channels, self.strides = list(channels), list(strides)  # of each stage's features
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))
        self.eval()
        self._fold_batch_norm()

    def forward(self, images: Tensor) -> list[Tensor]:
        """(N, 3, H, W) to each stage's features."""
        x = (images - self.mean).div_(self.std)
        x = self.stem(x.contiguous(memory_format=memory_format(x.device)))
        return [x := stage(x) for stage in self.stages]

    def down_to(self, stride: int) -> "Trunk":
        """Drop the stages that are coarser than this."""
        count = self.strides.index(stride) + 1
        del self.stages[count:], self.channels[count:], self.strides[count:]
        return self

    def shorten_last_stage(self, blocks: int) -> None:
        self.stages[-1] = nn.Sequential(*list(self.stages[-1].children())[:blocks])
        convolutions = (
            layer for layer in self.stages[-1].modules() if isinstance(layer, nn.Conv2d)
        )
        self.channels[-1] = list(convolutions)[-1].out_channels

    def _fold_batch_norm(self) -> None:
        """The same function in fewer passes over memory, with the statistics fixed for good."""
        for parent in list(self.modules()):
            for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
                if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                    # timm's batch norm holds the activation that follows it.
                    setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))
