"""The control: one Gaussian on pooled ImageNet features, with no synthetic data."""

import torch
from torch import Tensor
from torch.nn import functional

from ..learning.backbone import Trunk, Weights
from ..learning.data import Shape
from ..learning.density import Gaussians
from ..learning.grids import enlarge
from ..learning.training import Trainer
from ..options import Backbone
from .base import Detection, Detector


class Pretrained(Detector):
    def __init__(self, backbone: Backbone, weights: Weights | None, shape: Shape) -> None:
        super().__init__(backbone, weights, shape)
        self.trunk = Trunk(backbone, weights).fold_batch_norm()
        self.gaussian = Gaussians(1, self.trunk.channels[-1])

    def pooled(self, images: Tensor) -> Tensor:
        return self.trunk(images)[-1].float().mean((2, 3))

    def fit(self, trainer: Trainer) -> None:
        pooled = torch.cat(list(trainer.over_good_images(self.pooled)))
        self.gaussian.fit_ledoit_wolf(functional.normalize(pooled))

    def forward(self, images: Tensor) -> Detection:
        features = self.trunk(images)[-1]
        features = features / features.mean((2, 3), keepdim=True).norm(dim=1, keepdim=True)
        embedding = features.mean((2, 3))
        offset = self.gaussian(embedding[None])[0]
        score = offset.norm(dim=1)
        # The score is linear along this direction, so the cells' shares average to it exactly.
        direction = (offset / score[:, None]) @ self.gaussian.whitening[0].T
        centred = features - self.gaussian.mean.view(-1, 1, 1)
        shares = (centred * direction[..., None, None]).sum(1, keepdim=True)
        return Detection(score, enlarge(shares, 32, self.shape)[:, 0], embedding)
