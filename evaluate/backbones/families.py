"""Cutting each family of ImageNet network into a stem and stages."""

import torch
from torch import Tensor, nn

from ..options import Backbone
from .trunk import Trunk
from .weights import Weights, fill

BAND = 512  # rows
OVERLAP = 8  # rows: more than a ResNet's stem looks to either side


class _BandedStem(nn.Sequential):
    """The same output. At once, its first layer would take more memory than all the stages."""

    def forward(self, images: Tensor) -> Tensor:
        if images.shape[2] <= 2 * BAND:
            return super().forward(images)
        bands = []
        for top in range(0, images.shape[2], BAND):
            above = min(top, OVERLAP)
            band = super().forward(images[:, :, top - above : top + BAND + OVERLAP])
            bands.append(band[:, :, above // 4 : (above + BAND) // 4])
        return torch.cat(bands, 2)


def resnet(name: Backbone, weights: Weights | None) -> Trunk:
    from torchvision import models

    with torch.device("meta"):  # skips a slow random initialisation
        network = getattr(models, name)()
    del network.fc
    fill(network, weights, name)
    stem = _BandedStem(network.conv1, network.bn1, network.relu, network.maxpool)
    stages = [network.layer1, network.layer2, network.layer3, network.layer4]
    channels = [width * network.layer1[0].expansion for width in (64, 128, 256, 512)]
    return Trunk(stem, stages, channels, (4, 8, 16, 32))


def efficientnet(name: Backbone, weights: Weights | None) -> Trunk:
    import timm  # a second's work, which ResNets are spared

    with torch.device("meta"):
        network = timm.create_model(name, features_only=True)
    fill(network, weights, name)
    groups = list(network.get_submodule("blocks").children())
    stem = nn.Sequential(*map(network.get_submodule, ("conv_stem", "bn1")), groups[0])
    cuts = [groups[1:2], groups[2:3], groups[3:5], groups[5:]]  # one for each stride
    stages = [nn.Sequential(*(b for group in cut for b in group.children())) for cut in cuts]
    declared = network.feature_info
    return Trunk(stem, stages, declared.channels()[1:], declared.reduction()[1:])
