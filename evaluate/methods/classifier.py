"""The paper's method: fine-tune on good against synthetic, then fit `pretrained`'s Gaussians."""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional

from synth.plumbing.images import working_shape

from ..backbones.trunk import Trunk
from ..inspection.inputs import Size
from ..settings import ClassifierSettings
from ..training import augment
from ..training.lessons import Lessons
from ..training.trainer import Trainer
from .base import Detector
from .fullgrad import fullgrad_map
from .pretrained import Pretrained

EXPLAINED_SIZE = 512  # FullGrad holds every layer's output and gradient


class Classifier(Pretrained):
    settings: ClassifierSettings

    def __init__(self, settings: ClassifierSettings, trunk: Trunk, size: Size) -> None:
        super().__init__(settings, trunk, size)
        self.output = nn.Linear(trunk.channels[-1], 2)

    def logits(self, images: Tensor) -> Tensor:
        return self.output(self.trunk(images)[-1].float().mean((2, 3)))

    def would_memorise(self, scenes: int) -> bool:
        settings = self.settings
        return settings.steps * settings.pairs_per_step > settings.most_draws_each * scenes

    def learn(self, trainer: Trainer) -> Detector:
        trainer.initialise(self.output)
        control = deepcopy(self)  # with no defects there is one class, and nothing to tune on
        if self.settings.steps:
            self._fine_tune(trainer)
        return control

    def explain(self, images: Tensor) -> Tensor:
        if images[0, 0].numel() > EXPLAINED_SIZE**2:
            smaller = working_shape(images.shape[2:], EXPLAINED_SIZE)
            images = functional.interpolate(images, smaller, mode="bilinear")
        return fullgrad_map(self, lambda batch: self.logits(batch)[:, 1], images)

    def _fine_tune(self, trainer: Trainer) -> None:
        settings, rng, pairs = self.settings, trainer.rng, self.settings.pairs_per_step
        lessons = Lessons(trainer.frames, [trainer.scenes], draws=pairs * settings.steps)
        labels = torch.arange(2, device=self.device).repeat_interleave(pairs)
        crop = augment.crop_shape(lessons.size, settings.crop)

        def draw() -> list[Tensor]:
            picks = lessons.pick_synthetic(pairs, rng)
            corners = augment.corners_near(lessons.defects[picks], crop, rng) * augment.COVER_STRIDE
            good = lessons.good.crops(lessons.twins[picks], corners, crop)
            images = torch.cat([good, lessons.synthetic.crops(picks, corners, crop)])
            return [augment.relight(images, rng)]

        def loss(images: Tensor) -> Tensor:
            return functional.cross_entropy(self.logits(images), labels)

        # Batch norm, the stem and the first stage stay fixed: tuning them costs accuracy.
        rates = {self.trunk.stages[1:]: settings.trunk_rate, self.output: settings.output_rate}
        trainer.minimise(loss, draw, rates, settings.steps)
