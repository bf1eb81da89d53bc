"""Decoding every photo once, to a scratch folder, and checking it before any work starts."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from ..dataset.schema import Crop
from ..plumbing.decoding import read_photo
from ..plumbing.errors import DefectsmithError, bullets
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
class Framing:
    """From a photo to a dataset's image: scaled, and perhaps cropped."""

    size: int
    native: bool = False
    crop: Crop | None = None

    def shape(self, original: tuple[int, ...]) -> tuple[int, int]:
        return working_shape(original, self.size, self.native)

    def cut(self, scaled: np.ndarray) -> np.ndarray:
        return scaled[self.crop.at(scaled.shape).slices] if self.crop else scaled


@dataclass(frozen=True)
class Staged:
    photo: Photo
    arrays: Arrays
    original_shape: tuple[int, ...] = ()
    original_digest: str = ""
    digest: str = ""  # of the working pixels
    mask_digest: str = ""
    deep_range: ValueRange | None = None  # of a 16-bit photo
    vanished_width: int | None = None  # of defects that shrank to nothing, in the photo's pixels
    cropped_away: float = 0  # the share of the marked pixels
    problem: str | None = None
    has_blank_mask: bool = False  # a defect that nobody drew has no known place
    is_proposed: bool = False  # whether an example's mask is ours, and not the user's


@dataclass(frozen=True)
class StagedCategory:
    source: Category
    train: list[Staged]
    test: list[Staged]
    levels: Levels | None
    examples: list[Staged] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def photos(self) -> list[Staged]:
        return self.train + self.test + self.examples

    def tested(self, number: int) -> Staged | None:
        """This one of `self.photos`, if it is a test photo."""
        number -= len(self.train)
        return self.test[number] if 0 <= number < len(self.test) else None

    def holding(self, photos: list[Staged]) -> "StagedCategory":
        """With each of `self.photos` replaced by the one in its place."""
        good, end = len(self.train), len(self.train) + len(self.test)
        return replace(self, train=photos[:good], test=photos[good:end], examples=photos[end:])


def stage(
    categories: Sequence[Category],
    framings: Sequence[Framing],
    scratch: Path,
    run: Map,
    on_progress: OnProgress,
) -> list[StagedCategory]:
    staged = [
        _stage_category(category, framing, scratch / str(number), run, on_progress)
        for number, (category, framing) in enumerate(zip(categories, framings, strict=True))
    ]
    _refuse_unreadable([item for c in staged for item in c.photos])
    return staged


def restage(
    category: StagedCategory, framing: Framing, run: Map, on_progress: OnProgress
) -> StagedCategory:
    """Read the photos again in another framing. The good ones' object masks follow."""
    job, label = partial(_stage_job, framing, category.levels), f"{category.name}: reading"
    items = _in_jobs(job, category.photos, label, run, on_progress)
    _refuse_unreadable(items)
    return category.holding(items)


def stage_tests(
    category: Category,
    framing: Framing,
    levels: Levels | None,
    scratch: Path,
    run: Map,
    on_progress: OnProgress,
) -> StagedCategory:
    """Test photos alone, in the framing and the levels that other good photos have settled."""
    staged = _stage_category(category, framing, scratch, run, on_progress, levels)
    _refuse_unreadable(staged.photos)
    return staged


def _refuse_unreadable(staged: Sequence[Staged]) -> None:
    if problems := [item.problem for item in staged if item.problem]:
        raise DefectsmithError(f"Replace or remove these files, then run again:{bullets(problems)}")


def _in_jobs(
    job: Callable[[Sequence[Staged]], list[Staged]],
    items: list[Staged],
    label: str,
    run: Map,
    on_progress: OnProgress,
) -> list[Staged]:
    jobs = batched(items, PHOTOS_PER_JOB)
    return list(chain(*track(run(job, jobs), label, len(jobs), on_progress)))


def _stage_category(
    category: Category,
    framing: Framing,
    scratch: Path,
    run: Map,
    on_progress: OnProgress,
    levels: Levels | None = None,
) -> StagedCategory:
    def read(items: list[Staged], levels: Levels | None) -> list[Staged]:
        job = partial(_stage_job, framing, levels)
        return _in_jobs(job, items, f"{category.name}: reading", run, on_progress)

    scratch.mkdir(parents=True, exist_ok=True)
    photos = enumerate([*category.train, *category.test, *category.examples])
    count, end = len(category.train), len(category.train) + len(category.test)
    staged = read([Staged(photo, Arrays(f"{scratch}/{n}")) for n, photo in photos], None)
    levels = levels or _levels(category, staged[:count], run)
    # 16-bit photos are read again, now that the training images have set their range.
    deep = iter(read([item for item in staged if item.deep_range], levels))
    staged = [next(deep) if item.deep_range else item for item in staged]
    if levels and levels.black:
        staged = [s if s.deep_range or s.problem else _too_shallow(s) for s in staged]
    return StagedCategory(category, staged[:count], staged[count:end], levels, staged[end:])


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


def _stage_job(framing: Framing, levels: Levels | None, items: Sequence[Staged]) -> list[Staged]:
    staged = []
    for item in items:
        try:
            item = _stage_photo(item, framing, levels)
            if item.digest and item.photo.mask:
                item = _stage_mask(item, item.photo.mask, framing)
        except DefectsmithError as error:
            item = replace(item, problem=str(error))
        staged.append(item)
    return staged


def _stage_photo(item: Staged, framing: Framing, levels: Levels | None) -> Staged:
    """A 16-bit photo is only measured the first time."""
    photo = read_photo(item.photo.path)
    if photo.pixels.dtype == np.uint16 and not item.deep_range:
        return replace(item, deep_range=measure(photo.pixels))
    image = to_working(photo.pixels, framing.shape(photo.pixels.shape), levels, item.photo.path)
    item.arrays.keep_image(framing.cut(image))
    if item.digest:  # it is being read again, and all else is known
        return item
    if not item.photo.defect_type:
        item.arrays.keep_small(shrunk(in_8_bits(photo.pixels, levels)))
    if (opaque := photo.opaque()) is not None:
        item.arrays.keep_opaque(resize_mask(opaque, image.shape))
    return replace(
        item,
        original_shape=photo.pixels.shape[:2],
        original_digest=_original_digest(photo.pixels, opaque),
        digest=digest_of(image),
    )


def _original_digest(pixels: np.ndarray, opaque: Mask | None) -> str:
    """In BGR order, as in every dataset so far: `evaluate compare` matches test photos by it."""
    digest = hashlib.sha256(str(pixels.shape).encode())
    for rows in strips(pixels):
        bgr = cv2.cvtColor(rows, cv2.COLOR_RGB2BGR) if rows.ndim == 3 else rows
        digest.update(np.ascontiguousarray(bgr).data)
    if opaque is not None:
        digest.update(np.packbits(opaque).data)
    return digest.hexdigest()


def _stage_mask(item: Staged, marks: Marks, framing: Framing) -> Staged:
    full = marks.read(item.original_shape)
    if item.photo.defect_type and not full.any():
        return replace(item, photo=replace(item.photo, mask=None), has_blank_mask=True)
    mask = resize_mask(full, framing.shape(item.original_shape))
    item.arrays.keep_mask(kept := framing.cut(mask))
    width = None
    if full.any() and not mask.any():
        depth = cv2.distanceTransform(full.view(np.uint8), cv2.DIST_L2, 3).max()
        width = max(round((2 * depth - 1) * item.original_shape[1] / full.shape[1]), 1)
    lost = 1 - np.count_nonzero(kept) / np.count_nonzero(mask) if mask.any() else 0
    digest = digest_of(np.packbits(full))
    return replace(item, mask_digest=digest, vanished_width=width, cropped_away=round(lost, 4))


def digest_of(array: np.ndarray) -> str:
    digest = hashlib.sha256(str(array.shape).encode())
    digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
