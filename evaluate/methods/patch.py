"""Gaussians over patches find what is new; heads trained on synthetic masks, what is faint."""

import math
from copy import deepcopy

import torch
from torch import Tensor, nn

from ..backbones.trunk import Trunk
from ..densities.gaussians import Gaussians
from ..densities.kinds import KindGaussians
from ..densities.marks import KnownMarks
from ..densities.overall import OverallGaussian
from ..densities.regional import RegionGaussians
from ..inspection.inputs import Size
from ..settings import Mix, PatchSettings
from ..tensors.grids import enlarge, grid_shape, smooth, widen
from ..tensors.precision import fast_precision
from ..training.glance import glance_at_masks, glance_at_photos
from ..training.trainer import Trainer
from .base import Detector, Evidence, Observation
from .filters import Filters
from .fusion import Fusion, Terms
from .head import Head, silence, train_heads
from .place import Place

CLUSTERED_CELLS = 20_000
CLUSTERED_PIXELS, FILTERED_PIXELS = 2_000_000, 10_000_000  # of good photos, looked at in preparing


class Patch(Detector):
    settings: PatchSettings

    def __init__(self, settings: PatchSettings, trunk: Trunk, size: Size) -> None:
        super().__init__(settings, trunk.down_to(16), size)
        trunk.shorten_last_stage(settings.third_stage_blocks)
        heads = settings.heads * (2 if settings.example_heads else 1)
        self.heads.extend(Head(trunk.channels, settings) for _ in range(heads))
        self.every = max(sum(trunk.channels) // settings.features, 1)
        widths = [math.ceil(count / self.every) for count in trunk.channels]
        width = sum(widths)
        grid = grid_shape(size, settings.stride)
        block = max(2, round(math.sqrt(math.prod(grid)) / settings.regions_across))
        softening, used = (settings.pooling, settings.floor), settings.densities
        self.density = (
            RegionGaussians(grid, width, block, *softening) if "density" in used else None
        )
        self.kinds = KindGaussians(settings.kinds, width, *softening) if "kinds" in used else None
        self.overall = (
            OverallGaussian(grid, widths[-1], settings.floor) if "overall" in used else None
        )
        self.marks = KnownMarks(width)
        self.filters, self.place, self.fusion = Filters(grid), Place(grid, settings), Fusion()

    def features(self, stages: list[Tensor]) -> Tensor:
        fine, middle, coarse = (stage[:, :: self.every] for stage in stages)
        coarse = enlarge(smooth(coarse), 2, middle.shape[2:])
        return torch.cat([smooth(smooth(fine, stride=2)), smooth(middle), coarse], 1)

    def of_other_views(self, features: Tensor) -> Evidence:
        if not self.overall:
            return {}
        varied = features[1:] if len(features) > 1 else features
        return {"overall varied": self.overall.distances(varied.float()).transpose(0, 1)}

    def filtered(self, images: Tensor) -> Evidence:
        return self.filters(images) if self._is_filtered else {}

    def readings(self, stages: list[Tensor], hand: int | None = None) -> Evidence:
        hands = self.settings.heads
        heads = self.heads if hand is None else self.heads[hand % hands :: hands]
        defect, part = torch.stack([own(stages) for own in heads]).mean(0).split(1, dim=1)
        return {"defect": defect, "part": part.sigmoid()}

    def cells(self, evidence: Evidence) -> Tensor:
        return self.fusion.cells(self._terms(evidence))

    def excused(self, cells: Tensor, features: Tensor) -> Tensor:
        if not len(self.marks):
            return cells
        unlike, alike = self.settings.mark_likeness
        share = (self.marks.likeness(self._local, features) - unlike) / (alike - unlike)
        # The next cells too: they see only the edge of a mark, and never the same way twice.
        return cells - widen(share, 1).clamp(0, 1) * cells.clamp(min=0)

    def peak(self, cells: Tensor) -> Tensor:
        count = min(self.settings.mix.peak_cells, math.prod(cells.shape[2:]))
        return cells.flatten(1).topk(count).values.mean(1)

    def score(self, cells: Tensor, evidence: Evidence) -> Tensor:
        overall = self.fusion.overall(self._terms(evidence))
        if len(self.marks):  # a mark that is excused has moved the part's mean features too
            excuse = (self.cells(evidence) - cells).amax((1, 2, 3))
            overall = overall * (1 - excuse.clamp(max=1))
        return self.peak(cells) + overall

    def oddness(self, scores: Tensor) -> Tensor:
        return scores / self.settings.density_weight

    def prepare(self, trainer: Trainer) -> None:
        self._survey(trainer)
        if self.overall:
            self.overall.weights.copy_(self.place.usual / self.place.usual.sum().clamp(min=1))
        if self.kinds:
            with fast_precision(self.device):
                batches = glance_at_photos(trainer, CLUSTERED_PIXELS)
                features = torch.cat([self.features(self.trunk(batch)) for batch in batches])
            cells = features.permute(0, 2, 3, 1).flatten(0, 2)
            every = len(cells) // CLUSTERED_CELLS | 1  # odd, so as not to follow the grid's columns
            self.kinds.cluster(cells[::every].float(), trainer.rng)

    def learn(self, trainer: Trainer) -> Detector:
        self._survey(trainer)  # again, now without the strays
        trainer.initialise(self.heads)
        hands = self.settings.heads
        # Any example heads serve as the control's too. With no examples, one head finds the part.
        count = hands if trainer.frames.examples else 1
        control = self._with_heads(self.heads[hands:] or deepcopy(self.heads[:count]))
        if self.settings.steps:
            train_heads(self.heads[:hands], control.heads, self.trunk, self.settings, trainer)
        else:
            silence([*self.heads, *control.heads], slice(2))
        return control

    def calibrate(self, evidence: Evidence) -> None:
        self.place.calibrate(evidence["part"])
        self.fusion.calibrate(self._terms(evidence))

    def adopt(self, mix: Mix) -> None:
        """Keep to one of the mixes, and drop the densities that it has no use for."""
        self.settings = self.settings.model_copy(update={"mixes": (mix,)})
        for name in self.densities().keys() - self.settings.densities:
            setattr(self, name, None)

    def tolerate(self, seen: Observation, threshold: float) -> None:
        # The heads take a new mark for a defect, and cannot unlearn that without the dataset.
        cells = self.cells(seen.evidence | self.readings(seen.stages))
        self.marks.add(self._local, seen.features, cells > threshold - self.settings.mark_margin)

    @property
    def _is_filtered(self) -> bool:
        return any(mix.dark or mix.spots for mix in self.settings.mixes)

    @property
    def _local(self) -> Gaussians:
        return next(iter(self.densities().values()))

    def _with_heads(self, heads: nn.Module) -> "Patch":
        """A copy that has these heads, and shares the backbone and the densities."""
        shared = {id(own): own for own in (self.trunk, *self.densities().values())}
        copy = deepcopy(self, shared | {id(self.heads): heads})
        counted = {"heads": len(copy.heads), "example_heads": False}
        copy.settings = self.settings.model_copy(update=counted)
        return copy

    def _terms(self, evidence: Evidence) -> Terms:
        return Terms(evidence, self.place, self.settings)

    def _survey(self, trainer: Trainer) -> None:
        self.place.fit(glance_at_masks(trainer))
        if self._is_filtered:
            photos = glance_at_photos(trainer, FILTERED_PIXELS)
            self.filters.fit(photos, by_place=bool(self.density))
