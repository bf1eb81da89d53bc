"""A small head that learns from the synthetic masks where a defect is, and where the part is."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..learning import augment
from ..learning.backbone import Trunk
from ..learning.data import COVER_STRIDE
from ..learning.grids import enlarge, smooth
from ..learning.training import Trainer

WIDTH = 96
CROP = 96
SYNTHETIC_PER_STEP = 20
GOOD_PER_STEP = 12
RATE = 2e-3


class Head(nn.Module):
    """Three stages' features to two logits, defect and part, on the second stage's grid."""

    def __init__(self, channels: list[int]) -> None:
        super().__init__()
        self.narrow = nn.ModuleList(nn.Conv2d(count, WIDTH, 1, bias=False) for count in channels)
        self.decide = nn.Sequential(
            nn.BatchNorm2d(3 * WIDTH),
            nn.ReLU(),
            nn.Conv2d(3 * WIDTH, WIDTH, 3, padding=1, bias=False),
            nn.BatchNorm2d(WIDTH),
            nn.ReLU(),
            nn.Conv2d(WIDTH, 2, 1),
        )

    def forward(self, stages: list[Tensor]) -> Tensor:
        fine, middle, coarse = (conv(x) for conv, x in zip(self.narrow, stages, strict=True))
        fine = functional.max_pool2d(fine, 3, 2, padding=1)  # a mean would wash out a hairline
        joined = torch.cat([fine, middle, enlarge(coarse, 2, middle.shape[2:])], 1)
        return self.decide(joined).float() - 3  # most cells are neither

    def fit(self, trunk: Trunk, trainer: Trainer) -> None:
        data, rng = trainer.data, trainer.rng
        data.require_synthetic()
        good_draws, bad_draws = GOOD_PER_STEP * trainer.steps, SYNTHETIC_PER_STEP * trainer.steps
        good, synthetic = data.images(data.good, good_draws), data.images(data.synthetic, bad_draws)
        parts = data.covers([row.object_mask for row in data.good], good_draws + bad_draws)
        defects = data.covers([row.mask_file_name for row in data.synthetic], bad_draws)
        crop = augment.crop_shape(data.shape, CROP)
        cells = crop[0] // COVER_STRIDE, crop[1] // COVER_STRIDE
        twins = data.twins()

        def loss() -> Tensor:
            bad_picks = augment.pick(SYNTHETIC_PER_STEP, len(synthetic), rng)
            good_picks = augment.pick(GOOD_PER_STEP, len(good), rng)
            images = torch.cat([synthetic[bad_picks], good[good_picks]])
            part = parts[torch.cat([twins[bad_picks], good_picks])]
            defect = functional.pad(defects[bad_picks], (0, 0, 0, 0, 0, 0, 0, GOOD_PER_STEP))
            aim = torch.cat([defect[:SYNTHETIC_PER_STEP], part[SYNTHETIC_PER_STEP:]])
            aim[SYNTHETIC_PER_STEP::3] = 1  # some good crops come from anywhere in the frame
            corners = augment.corners_near(aim, crop, rng)
            images = augment.crop(images, corners * COVER_STRIDE, crop)
            cover = augment.crop(torch.cat([defect, part], 1), corners, cells)
            images, cover = augment.flip([images, cover], rng)
            cover = functional.avg_pool2d(cover / 255, 2, padding=1, count_include_pad=False)
            return _loss(self(trunk(augment.relight(images, rng))), cover[..., :-1, :-1])

        trainer.initialise(self)
        trainer.minimise(loss, {self: RATE})


def _loss(logits: Tensor, cover: Tensor) -> Tensor:
    """Cross-entropy that counts each defect alike, and presses on the worst false alarms."""
    target = (4 * cover).clamp(max=1)
    both = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
    errors, part_errors = both.split(1, dim=1)
    inside, clear = cover[:, :1] > 0, smooth(cover[:, :1]) == 0
    missed = (errors * inside).sum((1, 2, 3)) / inside.sum((1, 2, 3)).clamp(min=1)
    false_alarms = (errors * clear).flatten(1).topk(3).values
    return 4 * errors.mean() + missed.mean() / 2 + false_alarms.mean() + part_errors.mean()
