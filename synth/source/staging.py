"""Decoding every photo once, to a scratch folder, and checking it before any work starts."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from ..plumbing.decoding import read_photo
from ..plumbing.errors import DefectsmithError, bullets, some
from ..plumbing.images import Mask, in_8_bits, resize_mask, strips, to_working, working_shape
from ..plumbing.jobs import Map, batched, spread
from ..plumbing.levels import Levels, ValueRange, measure, shared_levels
from ..plumbing.progress import OnProgress, log, track
from .arrays import Arrays
from .likeness import shrunk
from .marks import Marks
from .photos import Category, Photo

PHOTOS_PER_JOB = 16
COMPARED_PHOTOS = 8  # of 8 bits, that a category's 16-bit photos must agree with


@dataclass(frozen=True)
class Staged:
    photo: Photo
    arrays: Arrays
    original_shape: tuple[int, ...] = ()
    original_digest: str = ""
    digest: str = ""  # of the working pixels
    mask_digest: str = ""
    deep_range: ValueRange | None = None  # of a 16-bit photo
    size_to_keep_mask: int | None = None  # set when the mask vanished at the working size
    problem: str | None = None
    has_blank_mask: bool = False  # a defect that nobody drew has no known place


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


def _refuse_unreadable(staged: Sequence[Staged]) -> None:
    if problems := [item.problem for item in staged if item.problem]:
        raise DefectsmithError(f"Replace or remove these files, then run again:{bullets(problems)}")


def _stage_category(
    category: Category, size: int, scratch: Path, run: Map, on_progress: OnProgress
) -> StagedCategory:
    def in_jobs(
        job: Callable[[Sequence[Staged]], list[Staged]], items: list[Staged]
    ) -> list[Staged]:
        jobs = batched(items, PHOTOS_PER_JOB)
        results = run(job, jobs)
        return list(chain(*track(results, f"{category.name}: reading", len(jobs), on_progress)))

    scratch.mkdir(parents=True, exist_ok=True)
    photos, count = enumerate([*category.train, *category.test]), len(category.train)
    staged = [Staged(photo, Arrays(f"{scratch}/{n}")) for n, photo in photos]
    staged = in_jobs(partial(_stage_job, size, None), staged)
    levels = _levels(category, staged[:count], run)
    # 16-bit photos are read again, now that the training images have set their range.
    deep = iter(in_jobs(partial(_stage_job, size, levels), [s for s in staged if s.deep_range]))
    staged = [next(deep) if item.deep_range else item for item in staged]
    if levels and levels.black:
        staged = [s if s.deep_range or s.problem else _too_shallow(s) for s in staged]
    return StagedCategory(category, staged[:count], staged[count:], levels)


def _levels(category: Category, train: Sequence[Staged], run: Map) -> Levels | None:
    deep = {str(item.photo.path): item.deep_range for item in train if item.deep_range}
    if not deep:
        return None
    shallow = [item.photo.path for item in train if not (item.deep_range or item.problem)]
    levels = shared_levels(deep, list(run(_measure_file, spread(shallow, COMPARED_PHOTOS))))
    log.info(f"{category.name}: in 16-bit files, {levels.black} is black and {levels.white} white.")
    return levels


def _too_shallow(item: Staged) -> Staged:
    problem = "8 bits cannot match the narrow range of the 16-bit photos; save it as they are"
    return replace(item, problem=f"{item.photo.path}: {problem}")


def _measure_file(path: Path) -> ValueRange:
    return measure(read_photo(path).pixels)


def _stage_job(size: int, levels: Levels | None, items: Sequence[Staged]) -> list[Staged]:
    staged = []
    for item in items:
        try:
            item = _stage_photo(item, size, levels)
            if item.digest and item.photo.mask:
                item = _stage_mask(item, item.photo.mask, size)
        except DefectsmithError as error:
            item = replace(item, problem=str(error))
        staged.append(item)
    return staged


def _stage_photo(item: Staged, size: int, levels: Levels | None) -> Staged:
    """A 16-bit photo is only measured the first time."""
    photo = read_photo(item.photo.path)
    if photo.pixels.dtype == np.uint16 and not item.deep_range:
        return replace(item, deep_range=measure(photo.pixels))
    image = to_working(photo.pixels, size, levels, item.photo.path)
    item.arrays.keep_image(image)
    if not item.photo.defect_type:
        item.arrays.keep_small(shrunk(in_8_bits(photo.pixels, levels)))
    if (opaque := photo.opaque()) is not None:
        item.arrays.keep_opaque(resize_mask(opaque, image.shape))
    return replace(
        item,
        original_shape=photo.pixels.shape[:2],
        original_digest=_original_digest(photo.pixels, opaque),
        digest=_digest(image),
    )


def _original_digest(pixels: np.ndarray, opaque: Mask | None) -> str:
    """In BGR order, as in every dataset so far: `evaluate compare` matches test photos by it."""
    digest = hashlib.sha256(str(pixels.shape).encode())
    for rows in strips(pixels):
        digest.update((cv2.cvtColor(rows, cv2.COLOR_RGB2BGR) if rows.ndim == 3 else rows).tobytes())
    if opaque is not None:
        digest.update(np.packbits(opaque).data)
    return digest.hexdigest()


def _stage_mask(item: Staged, marks: Marks, size: int) -> Staged:
    full = marks.read(item.original_shape)
    if item.photo.defect_type and not full.any():
        return replace(item, photo=replace(item.photo, mask=None), has_blank_mask=True)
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
    if blank := [category.source.origin(s.photo) for s in category.test if s.has_blank_mask]:
        log.warning(f"{category.name}: empty mask for {some(blank)}. Pixel metrics leave them out.")
    if vanished := [item for item in category.test if item.size_to_keep_mask]:
        names = some(category.source.origin(item.photo) for item in vanished)
        size = max(item.size_to_keep_mask or 0 for item in vanished)
        log.warning(
            f"{category.name}: the real defects in {names} shrink to nothing at the working "
            f"size. `size: {size}` would keep them."
        )
