"""Decoding every photo once, to a scratch folder, and checking it before any work starts."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from ..plumbing.decoding import read_photo
from ..plumbing.errors import DefectsmithError, bullets, some
from ..plumbing.images import Image, Mask, resize_mask, to_working, working_shape
from ..plumbing.jobs import Map, batched, threaded
from ..plumbing.levels import Levels, white_level_for
from ..plumbing.progress import OnProgress, log, track
from .mask_files import read_mask
from .photos import Category, Photo

PHOTOS_PER_JOB = 16


@dataclass(frozen=True)
class Arrays:
    """A photo and its mask at the working size, kept raw so that any worker loads them quickly."""

    stem: str

    def image(self) -> Image:
        return self._load("image")

    def mask(self) -> Mask:
        return self._load("mask")

    def keep_image(self, image: Image) -> None:
        self._keep("image", image)

    def keep_mask(self, mask: Mask) -> None:
        self._keep("mask", mask)

    def _load(self, name: str) -> np.ndarray:
        return np.load(f"{self.stem}.{name}.npy")

    def _keep(self, name: str, array: np.ndarray) -> None:
        np.save(f"{self.stem}.{name}.npy", np.ascontiguousarray(array))


@dataclass(frozen=True)
class Staged:
    photo: Photo
    arrays: Arrays
    original_shape: tuple[int, ...] = ()
    original_digest: str = ""
    digest: str = ""  # of the working pixels
    mask_digest: str = ""
    peak: int | None = None  # the largest value of a 16-bit photo
    size_to_keep_mask: int | None = None  # set when the mask vanished at the working size
    problem: str | None = None


@dataclass(frozen=True)
class StagedCategory:
    source: Category
    train: list[Staged]
    test: list[Staged]
    levels: Levels | None

    @property
    def name(self) -> str:
        return self.source.name


def stage(
    categories: Sequence[Category],
    sizes: Sequence[int],
    scratch: Path,
    run: Map,
    on_progress: OnProgress,
) -> list[StagedCategory]:
    staged = [
        _stage_category(category, size, scratch / str(number), run, on_progress)
        for number, (category, size) in enumerate(zip(categories, sizes, strict=True))
    ]
    _refuse_unreadable([item for c in staged for item in c.train + c.test])
    for category in staged:
        _warn_of_vanished_masks(category)
    return staged


def stage_files(
    paths: Sequence[Path], size: int, levels: Levels | None, scratch: Path
) -> list[Arrays]:
    """Loose photos, read as those of a category with this size and range were."""

    def keep(item: Staged) -> Staged:
        path = item.photo.path
        try:
            item.arrays.keep_image(to_working(read_photo(path).pixels, size, levels, path))
        except DefectsmithError as error:
            return replace(item, problem=str(error))
        return item

    items = [Staged(Photo(path), Arrays(f"{scratch}/{n}")) for n, path in enumerate(paths)]
    _refuse_unreadable(list(threaded(keep, items)))
    return [item.arrays for item in items]


def _refuse_unreadable(staged: Sequence[Staged]) -> None:
    if problems := [item.problem for item in staged if item.problem]:
        raise DefectsmithError(f"Replace or remove these files, then run again:{bullets(problems)}")


def _stage_category(
    category: Category, size: int, scratch: Path, run: Map, on_progress: OnProgress
) -> StagedCategory:
    def stage_all(items: list[Staged], levels: Levels | None, measure: bool) -> list[Staged]:
        jobs = batched(items, PHOTOS_PER_JOB)
        results = run(partial(_stage_job, size, levels, measure), jobs)
        return list(chain(*track(results, f"{category.name}: reading", len(jobs), on_progress)))

    scratch.mkdir(parents=True, exist_ok=True)
    photos = enumerate([*category.train, *category.test])
    staged = stage_all([Staged(p, Arrays(f"{scratch}/{n}")) for n, p in photos], None, True)
    count = len(category.train)
    peaks = [item.peak for item in staged[:count] if item.peak is not None]
    levels = Levels(0, white_level_for(max(peaks))) if peaks else None
    # 16-bit photos are read again, now that the training images have set their range.
    deep = iter(stage_all([s for s in staged if s.peak is not None], levels, False))
    staged = [item if item.peak is None else next(deep) for item in staged]
    if levels:
        log.info(f"{category.name}: 16-bit files hold {levels.white.bit_length()}-bit values.")
    return StagedCategory(category, staged[:count], staged[count:], levels)


def _stage_job(
    size: int, levels: Levels | None, measure: bool, items: Sequence[Staged]
) -> list[Staged]:
    staged = []
    for item in items:
        try:
            pixels = read_photo(item.photo.path).pixels
            if measure and pixels.dtype == np.uint16:
                staged.append(replace(item, peak=int(pixels.max())))
                continue
            image = to_working(pixels, size, levels, item.photo.path)
            item.arrays.keep_image(image)
            item = replace(
                item,
                original_shape=pixels.shape[:2],
                original_digest=_digest(pixels),
                digest=_digest(image),
            )
            staged.append(_stage_mask(item, item.photo.mask, size) if item.photo.mask else item)
        except DefectsmithError as error:
            staged.append(replace(item, problem=str(error)))
    return staged


def _stage_mask(item: Staged, path: Path, size: int) -> Staged:
    full = read_mask(path)
    height, width = item.original_shape
    if not math.isclose(full.shape[1] / full.shape[0], width / height, rel_tol=0.02):
        raise DefectsmithError(
            f"{path}: {full.shape[1]}×{full.shape[0]} does not fit its {width}×{height} image"
        )
    mask = resize_mask(full, working_shape(item.original_shape, size))
    item.arrays.keep_mask(mask)
    needed = None
    if full.any() and not mask.any():
        needed = size
        while not resize_mask(full, working_shape(full.shape, needed)).any():
            needed = math.ceil(needed * 1.2 / 32) * 32
    return replace(item, mask_digest=_digest(mask), size_to_keep_mask=needed)


def _digest(array: np.ndarray) -> str:
    digest = hashlib.sha256(str(array.shape).encode())
    digest.update(array.data)
    return digest.hexdigest()


def _warn_of_vanished_masks(category: StagedCategory) -> None:
    if vanished := [item for item in category.test if item.size_to_keep_mask]:
        names = some(category.source.origin(item.photo) for item in vanished)
        size = max(item.size_to_keep_mask or 0 for item in vanished)
        log.warning(
            f"{category.name}: the real defects in {names} shrink to nothing at the working "
            f"size. `size: {size}` would keep them."
        )
