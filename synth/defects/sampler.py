"""A category's synthetic samples. Each depends only on the recipe, the seed and its index."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ..plumbing.errors import DefectsmithError
from ..plumbing.images import find_images
from ..plumbing.jobs import Map
from ..plumbing.progress import OnProgress
from ..recipe.schema import Settings
from ..source.photos import Category, Photo
from ..source.staging import Arrays, StagedCategory, stage
from .effects import check_effect
from .part import Part
from .paste import Sample, Supplies, make_sample

TEXTURE_SIZE = 384


@dataclass(frozen=True)
class Sampler:
    category: str
    settings: Settings
    seed: int
    good: Sequence[Arrays]
    textures: dict[Path, list[Arrays]]

    @classmethod
    def of(
        cls,
        category: str,
        settings: Settings,
        seed: int,
        good: Sequence[Arrays],
        textures: dict[Path, StagedCategory],
    ) -> Self:
        arrays = {folder: [s.arrays for s in staged.train] for folder, staged in textures.items()}
        return cls(category, settings, seed, good, arrays)

    def source_of(self, index: int) -> int:
        return index % len(self.good)

    def samples(self, indexes: Iterable[int]) -> Iterator[tuple[int, Sample]]:
        """Quickest when indexes that share a source come together."""
        name = int.from_bytes(hashlib.sha256(self.category.encode()).digest()[:8])
        supplies = Supplies(
            lambda rng: self._part(int(rng.integers(len(self.good)))),
            {folder: [item.image for item in items] for folder, items in self.textures.items()},
        )
        loaded = None
        for index in indexes:
            if loaded != self.source_of(index):
                loaded = self.source_of(index)
                part = self._part(loaded)
            rng = np.random.default_rng([name, index, self.seed])
            try:
                yield index, make_sample(part, self.settings, supplies, rng)
            except DefectsmithError as error:
                raise DefectsmithError(f"{self.category}, sample {index}: {error}") from error

    def _part(self, number: int) -> Part:
        arrays = self.good[number]
        return Part(arrays.image(), arrays.mask(), self.settings.mask.exclude)


def check_effects(all_settings: Iterable[Settings]) -> None:
    for settings in all_settings:
        for kind, defect in settings.defects.items():
            for number, effect in enumerate(defect.effects):
                check_effect(effect, f"defects.{kind}.effects.{number}")


def stage_textures(
    all_settings: Iterable[Settings], scratch: Path, run: Map, on_progress: OnProgress
) -> dict[Path, StagedCategory]:
    """The users' texture folders, read like any other photos."""
    defects = [defect for settings in all_settings for defect in settings.defects.values()]
    folders = list(dict.fromkeys(d.textures for d in defects if d.textures and d.weight))
    categories = []
    for folder in folders:
        images = find_images(folder.absolute())[0] if folder.is_dir() else []
        if not images:
            raise DefectsmithError(f"{folder} holds no images. Check `textures` in the recipe.")
        categories.append(Category("textures", folder, [Photo(path) for path in images]))
    staged = stage(categories, [TEXTURE_SIZE] * len(folders), scratch, run, on_progress)
    return dict(zip(folders, staged, strict=True))
