"""Cross-validating a density, so that every good photo is both learnt from and held out."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import torch
from torch import Tensor

from synth.dataset.schema import Row
from synth.plumbing.progress import track

from ..calibration.scenes import Scene, deal
from ..densities.moments import Moments
from ..methods.base import Detector, Evidence
from ..tensors.devices import spare_bytes
from ..tensors.shelf import Shelf
from ..training.trainer import Trainer
from .views import view_features, views_each, views_of

WORKING_BYTES = 128  # for each pixel of an image that passes through a backbone
PIXELS_TOGETHER = 1_000_000  # each step passes over all the covariances, so photos share one


class Validation:
    """The moments of all scenes, and each one's distances from the density of the other folds.

    Its steps overwrite the detector's density, and `finish` leaves the final one there.
    """

    def __init__(self, detector: Detector, trainer: Trainer, with_probes: bool) -> None:
        self.detector, self.trainer, self.with_probes = detector, trainer, with_probes
        shots, pixels = _shots(trainer.scenes), math.prod(detector.size)
        self._views = views_each(detector.settings, len(shots), pixels)
        spare = spare_bytes(detector.device) - WORKING_BYTES * pixels
        self._shelf = Shelf(len(shots), spare)
        # Heads read each photo again once they have learnt. Each stage is half the one before.
        stages = range(len(detector.trunk.stages) if detector.heads else 0)
        self._stages = [Shelf(len(shots), spare // 2 ** (n + 2)) for n in stages]
        self._latest: dict[str, Tensor] = {}  # a large frame fits no shelf, but is wanted twice
        self._total = self._moments(self._tracked(shots, "fitting"))
        self.distances: dict[str, Evidence] = {}  # by file name
        self._cross_validate()

    def distances_without(
        self, left_out: Collection[Scene], scored: Sequence[Scene]
    ) -> dict[str, Evidence]:
        self.finish(self.detector, left_out)
        return self._distances([scene.photo for scene in reversed(scored)], self._views)

    def finish(self, detector: Detector, left_out: Collection[Scene]) -> None:
        """Give a detector with these features the densities of all scenes but some."""
        moments = self._without(left_out)
        for name, density in detector.densities().items():
            density.finish(moments[name])

    def set_aside(self, strays: Collection[Scene]) -> None:
        if not strays:
            return
        self._total = self._without(strays)
        kept = [scene for scene in self.trainer.scenes if scene not in strays]
        self.trainer = replace(self.trainer, scenes=kept)
        if self.detector.one_photo_matters:  # the strays were lowering the others' distances
            self._cross_validate()

    def release(self) -> None:
        """Stop keeping features, so that training has their memory."""
        self._shelf = Shelf(0, 0)
        self._latest.clear()

    def stages(self, row: Row, image: Tensor) -> list[Tensor]:
        """The backbone's stages for a row's image, rounded alike whether they were kept or not."""
        kept = [own for shelf in self._stages if (own := shelf.get(row.file_name)) is not None]
        stages = kept if len(kept) == len(self._stages) else self.detector.trunk(image)
        return [own.half().float() for own in stages]

    def _cross_validate(self) -> None:
        folds = deal(self.trainer.scenes, self.detector.settings.folds)
        for fold in self._tracked([fold for fold in folds if fold], "cross-validating"):
            self.distances |= self.distances_without(fold, fold)
            probes = [row for scene in fold for row in scene.probes] if self.with_probes else []
            self.distances |= self._distances(probes, views=1)

    def _without(self, scenes: Collection[Scene]) -> dict[str, Moments]:
        some = self._moments(_shots(scenes))
        return {name: own.take_from(self._total[name]) for name, own in some.items()}

    def _moments(self, shots: Iterable[Row]) -> dict[str, Moments]:
        densities = self.detector.densities()
        moments = {name: density.no_moments() for name, density in densities.items()}
        for some in self._together(shots, self._views) if densities else ():
            features = torch.cat(list(some.values())).float()
            for name, density in densities.items():
                density.gather(moments[name], features)
        return moments

    def _distances(self, rows: Sequence[Row], views: int) -> dict[str, Evidence]:
        found: dict[str, Evidence] = {row.file_name: {} for row in rows}
        for some in self._together(rows, views) if self.detector.densities() else ():
            distances = self.detector.distances(torch.cat([f[:1] for f in some.values()]).float())
            for number, (name, features) in enumerate(some.items()):
                found[name] = {term: own[number, None] for term, own in distances.items()}
                found[name] |= self.detector.of_other_views(features)
        return found

    def _together(self, rows: Iterable[Row], views: int) -> Iterator[dict[str, Tensor]]:
        """The features of a few photos at a time, by file name."""
        rows, count = iter(rows), PIXELS_TOGETHER // (math.prod(self.detector.size) * views) or 1
        while some := {row.file_name: self._features(row, views) for row in islice(rows, count)}:
            yield some

    def _features(self, row: Row, views: int) -> Tensor:
        features = self._shelf.get(row.file_name)
        if features is None and (features := self._latest.get(row.file_name)) is None:
            self._latest.clear()
            frames, key = self.trainer.frames, f"{self.trainer.rng.initial_seed()} {row.file_name}"
            seen = views_of(frames.input(row), views, frames.info.variation, key, frames.device)
            features, stages = view_features(self.detector, seen)
            if views == self._views and not row.label:
                self._shelf.offer(row.file_name, features)
                self._latest[row.file_name] = features
                for shelf, stage in zip(self._stages, stages, strict=False):
                    shelf.offer(row.file_name, stage.half())
        return features

    def _tracked(self, items: Sequence, doing: str) -> Iterator:
        return track(items, f"{self.trainer.label}: {doing}", len(items), self.trainer.on_progress)


def _shots(scenes: Iterable[Scene]) -> list[Row]:
    return [shot for scene in scenes for shot in scene.shots]
