"""A category's synthetic samples. Each depends only on the recipe, the seed and its index."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ..dataset.schema import Window
from ..plumbing.errors import DefectsmithError
from ..plumbing.images import Image, Mask
from ..plumbing.jobs import Map
from ..plumbing.progress import OnProgress
from ..recipe.schema import Settings
from ..recipe.values import Box
from ..source.arrays import Arrays
from ..source.listing import find_images
from ..source.photos import Category, Photo
from ..source.staging import Framing, StagedCategory, stage
from .contents import Supplies
from .effects import check_effect
from .part import Part
from .paste import Sample, make_sample

TEXTURE_SIZE = 384
WINDOW = 320
LARGEST_WHOLE = {True: 640, False: 1024}  # by the recipe's `crop`


@dataclass(frozen=True)
class Sampler:
    category: str
    settings: Settings
    seed: int
    # Stems of `Arrays`. Every job is sent them all, and plain text is far quicker to send.
    good: list[str]
    textures: dict[Path, list[str]]
    framing: Framing
    smallest: float | None  # the smallest defect that matters, in working pixels

    @property
    def pixels(self) -> int:
        """In a whole image."""
        crop = self.framing.crop
        return crop.width * crop.height if crop else self.framing.size**2

    @property
    def is_windowed(self) -> bool:
        """Whether a sample shows only a window of its source, as whole frames would fill a disk."""
        return self.pixels > LARGEST_WHOLE[self.settings.crop] ** 2

    def source_of(self, index: int) -> int:
        return index % len(self.good)

    def part(self, number: int, window: Window | None = None) -> Part:
        arrays, crop = Arrays(self.good[number]), self.framing.crop
        image, mask, exclude = arrays.image(), arrays.mask(), self.settings.mask.exclude
        if crop:
            exclude = _within(exclude, crop, crop.frame)
        if window:
            exclude = _within(exclude, window, mask.shape)
            image, mask = image[window.slices], mask[window.slices]
        return Part(np.array(image), np.array(mask), exclude, self.smallest)

    def generator(self, index: int) -> Generator:
        name = int.from_bytes(hashlib.sha256(self.category.encode()).digest()[:8])
        return np.random.default_rng([name, index, self.seed])

    def sample(self, index: int, part: Part | None = None) -> Sample:
        """`part` is the sample's whole source, for a caller that has loaded it already."""
        rng = self.generator(index)
        window = self.window(self.source_of(index), rng)
        part = part or self.part(self.source_of(index), window)
        supplies = Supplies(self._other_part, self._texture)
        try:
            return replace(make_sample(part, self.settings, supplies, rng), window=window)
        except DefectsmithError as error:
            raise DefectsmithError(f"{self.category}, sample {index}: {error}") from error

    def window(
        self, number: int, rng: Generator, centre: tuple[int, int] | None = None
    ) -> Window | None:
        """One around this (row, column), or around a random pixel of the part."""
        if not self.is_windowed:
            return None
        mask = Arrays(self.good[number]).mask()
        row, column = centre or _on_the_part(mask, rng)
        height, width = np.minimum(mask.shape, WINDOW)
        y = np.clip(row - height // 2, 0, mask.shape[0] - height)
        x = np.clip(column - width // 2, 0, mask.shape[1] - width)
        return Window(x=x, y=y, width=width, height=height)

    def _other_part(self, rng: Generator) -> Part:
        number = int(rng.integers(len(self.good)))
        return self.part(number, self.window(number, rng))

    def _texture(self, folder: Path, rng: Generator) -> Image:
        stems = self.textures[folder]
        return Arrays(stems[rng.integers(len(stems))]).image()


def _on_the_part(mask: Mask, rng: Generator) -> tuple[int, int]:
    ys, xs = (rng.integers(side, size=256) for side in mask.shape)
    if not mask[ys, xs].any():
        ys, xs = np.nonzero(mask)
    pick = rng.choice(np.flatnonzero(mask[ys, xs]))
    return ys[pick], xs[pick]


def _within(boxes: Sequence[Box], window: Window, shape: tuple[int, ...]) -> tuple[Box, ...]:
    """Fractions of an image of this shape, as fractions of a window of it."""
    corners = np.reshape(boxes, (-1, 2, 2)) * shape[::-1] - (window.x, window.y)
    fractions = (corners / (window.width, window.height)).clip(0, 1)
    return tuple(map(tuple, fractions.reshape(-1, 4).tolist()))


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
    staged = stage(categories, [Framing(TEXTURE_SIZE)] * len(folders), scratch, run, on_progress)
    return dict(zip(folders, staged, strict=True))
