"""PaDiM (Defard et al., 2021), the baseline: one Gaussian for each position."""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.transforms.v2.functional import gaussian_blur

from ..learning.backbone import Trunk, Weights
from ..learning.data import Shape
from ..learning.density import RegionGaussians
from ..learning.grids import at_peak, enlarge, grid_shape
from ..learning.training import Trainer
from ..options import Backbone
from .base import Detection, Detector

CHANNELS = 100
STRIDE = 4
SIGMA = 4  # pixels
RIDGE = 0.01
FIT_BATCH = 4  # features on this fine grid set the peak memory


class Padim(Detector):
    largest_size = 256  # the published size; the covariances grow with the pixel count
    channels: Tensor

    def __init__(self, backbone: Backbone, weights: Weights | None, shape: Shape) -> None:
        super().__init__(backbone, weights, shape)
        self.trunk = Trunk(backbone, weights, stages=3).fold_batch_norm()
        self.gaussians = RegionGaussians(grid_shape(shape, STRIDE), CHANNELS, block=1)
        self.register_buffer("channels", torch.zeros(CHANNELS, dtype=torch.long))

    def features(self, images: Tensor) -> Tensor:
        stages, chosen, start = self.trunk(images), [], 0
        for stage in stages:
            # Channels are picked before enlarging, which keeps a batch small in memory.
            own = self.channels - start
            picked = stage.permute(0, 2, 3, 1)[..., own.clamp(0, stage.shape[1] - 1)]
            picked = picked * ((own >= 0) & (own < stage.shape[1]))
            chosen.append(functional.interpolate(picked.permute(0, 3, 1, 2), stages[0].shape[2:]))
            start += stage.shape[1]
        return chosen[0] + chosen[1] + chosen[2]

    def fit(self, trainer: Trainer) -> None:
        order = torch.randperm(
            sum(self.trunk.channels), generator=trainer.rng, device=trainer.rng.device
        )
        self.channels.copy_(order[:CHANNELS])
        batches = trainer.over_good_images(self.features, batch_size=FIT_BATCH)
        self.gaussians.fit(batches, ridge=RIDGE)

    def forward(self, images: Tensor) -> Detection:
        features = self.features(images)
        scores = gaussian_blur(self.gaussians.distances(features), [7, 7], [SIGMA / STRIDE] * 2)
        anomaly_map = enlarge(scores, STRIDE, self.shape)[:, 0]
        return Detection(scores.amax((1, 2, 3)), anomaly_map, at_peak(features, scores))
