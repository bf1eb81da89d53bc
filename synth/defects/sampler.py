"""A category's synthetic samples. Each depends only on the recipe, the seed and its index."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.random import Generator

from ..plumbing.errors import DefectsmithError
from ..plumbing.images import Image
from ..plumbing.jobs import Map
from ..plumbing.progress import OnProgress
from ..recipe.schema import Settings
from ..source.arrays import Arrays
from ..source.listing import find_images
from ..source.photos import Category, Photo
from ..source.staging import StagedCategory, stage
from .contents import Supplies
from .effects import check_effect
from .part import Part
from .paste import Sample, make_sample

TEXTURE_SIZE = 384


@dataclass(frozen=True)
class Sampler:
    category: str
    settings: Settings
    seed: int
    # Stems of `Arrays`. Every job is sent them all, and plain text is far quicker to send.
    good: list[str]
    textures: dict[Path, list[str]]

    @classmethod
    def of(
        cls,
        category: str,
        settings: Settings,
        seed: int,
        good: Sequence[Arrays],
        textures: dict[Path, StagedCategory],
    ) -> Self:
        stems = {folder: [s.arrays.stem for s in own.train] for folder, own in textures.items()}
        return cls(category, settings, seed, [arrays.stem for arrays in good], stems)

    def source_of(self, index: int) -> int:
        return index % len(self.good)

    def part(self, number: int) -> Part:
        arrays = Arrays(self.good[number])
        return Part(arrays.image(), arrays.mask(), self.settings.mask.exclude)

    def sample(self, index: int, part: Part | None = None) -> Sample:
        """`part` is the sample's source, for a caller that has loaded it already."""
        name = int.from_bytes(hashlib.sha256(self.category.encode()).digest()[:8])
        rng = np.random.default_rng([name, index, self.seed])
        part = part or self.part(self.source_of(index))
        try:
            return make_sample(part, self.settings, Supplies(self._other_part, self._texture), rng)
        except DefectsmithError as error:
            raise DefectsmithError(f"{self.category}, sample {index}: {error}") from error

    def _other_part(self, rng: Generator) -> Part:
        return self.part(int(rng.integers(len(self.good))))

    def _texture(self, folder: Path, rng: Generator) -> Image:
        stems = self.textures[folder]
        return Arrays(stems[rng.integers(len(stems))]).image()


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
