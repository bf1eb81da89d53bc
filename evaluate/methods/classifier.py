"""The paper's method: fine-tune on good against synthetic, then fit the control's Gaussian."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..learning import augment
from ..learning.backbone import Weights
from ..learning.data import COVER_STRIDE, Shape
from ..learning.training import Trainer
from ..options import Backbone
from .fullgrad import fullgrad_map
from .pretrained import Pretrained

PAIRS_PER_STEP = 16
CROP = 96  # a crop around the defect costs a seventh of a 256 px frame
TRUNK_RATE = 3e-5
OUTPUT_RATE = 1e-3


class Classifier(Pretrained):
    default_steps = 300

    def __init__(self, backbone: Backbone, weights: Weights | None, shape: Shape) -> None:
        super().__init__(backbone, weights, shape)
        self.output = nn.Linear(self.trunk.channels[-1], 2)

    def logits(self, images: Tensor) -> Tensor:
        return self.output(self.pooled(images))

    def fit(self, trainer: Trainer) -> None:
        trainer.initialise(self.output)
        if trainer.steps:
            self.fine_tune(trainer)
        super().fit(trainer)

    def fine_tune(self, trainer: Trainer, side: int = CROP) -> None:
        data, rng = trainer.data, trainer.rng
        data.require_synthetic()
        draws = PAIRS_PER_STEP * trainer.steps
        good, synthetic = data.images(data.good, draws), data.images(data.synthetic, draws)
        defects = data.covers([row.mask_file_name for row in data.synthetic], draws)
        twins = data.twins()
        labels = torch.arange(2, device=data.device).repeat_interleave(PAIRS_PER_STEP)
        crop = augment.crop_shape(self.shape, side)

        def loss() -> Tensor:
            picks = augment.pick(PAIRS_PER_STEP, len(synthetic), rng)
            corners = augment.corners_near(defects[picks], crop, rng) * COVER_STRIDE
            pair = [augment.crop(b, corners, crop) for b in (good[twins[picks]], synthetic[picks])]
            return functional.cross_entropy(
                self.logits(augment.relight(torch.cat(pair), rng)), labels
            )

        # Batch norm, the stem and the first stage stay fixed: tuning them costs accuracy.
        trainer.minimise(loss, {self.trunk.stages[1:]: TRUNK_RATE, self.output: OUTPUT_RATE})

    def explain(self, images: Tensor) -> Tensor:
        return fullgrad_map(self, lambda batch: self.logits(batch)[:, 1], images)
