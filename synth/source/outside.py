"""Test photos that stay outside a dataset: found, and read as they would have been for it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from ..dataset.reader import Dataset
from ..dataset.schema import CategoryInfo, Row, Split, is_in_a_dataset
from ..plumbing.errors import DefectsmithError, some
from ..plumbing.images import as_rgb
from ..plumbing.jobs import threaded
from ..plumbing.levels import Levels
from ..plumbing.progress import OnProgress, log
from ..recipe.schema import FolderNames, Settings
from .arrays import Arrays
from .categories import category_folders
from .layouts import read_category
from .likeness import Thumbnail, shrunk
from .marks import Marks
from .own_outputs import holds_synthetic_defects
from .photos import Category, Photo
from .scenes import find_repeats
from .splitting import SplitCategory, copy_marks, refuse_good_and_defective, repeated_tests
from .staging import Framing, Staged, StagedCategory, digest_of, stage_tests
from .tracing import Tracer

TRAINED_ON: tuple[Split, Split] = "train", "example"


def find_outside(folder: Path, dataset: Dataset, wanted: Sequence[str]) -> list[Category]:
    """The wanted categories that the folder holds, under the dataset's names for them."""
    if not folder.is_dir():
        raise DefectsmithError(f"{folder} is not a folder. Name your test photos with --test.")
    if is_in_a_dataset(folder) or any(map(holds_synthetic_defects, [folder, *folder.parents])):
        raise DefectsmithError(f"{folder} was written by defectsmith. Name the photos as taken.")
    recipe = dataset.recipe()
    found = {name: folder / name for name in wanted if (folder / name).is_dir()}
    if not found or folder.name in found:
        found = category_folders(folder, _layout(recipe, wanted[0], folder).folders)
    if not found:
        raise DefectsmithError(f"{folder} holds no images. Name your test photos with --test.")
    if len(found) == len(wanted) == 1 and found.keys().isdisjoint(dataset.manifest.categories):
        found = dict(zip(wanted, found.values(), strict=True))
    if (absent := [name for name in wanted if name not in found]) == list(wanted):
        raise DefectsmithError(
            f"{folder} holds {some(found)}, but not {some(absent)}. Put each category's photos in "
            "a folder of its name, or name one part's folder with --test and one --category."
        )
    if absent:
        log.warning(f"not in {folder}, so left out: {some(absent, 15)}.")
    return [
        read_category(name, found[name], _layout(recipe, name, found[name]), needs_good=False)
        for name in wanted
        if name in found
    ]


def _layout(recipe: dict[str, Any], name: str, folder: Path) -> Settings:
    """What the dataset's recipe says of its photos' folders and labels, if it fits these too."""
    labels, folders = [], None
    with suppress(ValidationError, AttributeError, TypeError):  # the recipe may be anyone's
        own = (recipe.get("categories") or {}).get(name) or {}
        labels = list(map(str, own.get("good_labels", recipe.get("good_labels", ()))))
        named = FolderNames(**(recipe.get("folders") or {}) | (own.get("folders") or {}))
        if named.defective and all(_is_inside(folder, p) for _, paths in named for p in paths):
            folders = named
    return Settings.model_construct(good_labels=tuple(labels), folders=folders)


def _is_inside(folder: Path, path: Path) -> bool:
    return not path.is_absolute() and ".." not in path.parts and (folder / path).is_dir()


def stage_outside(
    category: Category,
    dataset: Dataset,
    scratch: Path,
    without_twins: Callable[[SplitCategory], SplitCategory],
    on_progress: OnProgress,
) -> SplitCategory:
    """The dataset's good photos and examples, with the test photos that repeat none of them."""
    name, origin = category.name, category.origin
    info = dataset.manifest.categories[name]
    framing = Framing(info.size, info.native, info.crop)
    levels = Levels(info.black_level, info.white_level) if info.white_level else None
    scratch.mkdir(parents=True)
    train, examples = (_from_rows(dataset, name, split, scratch) for split in TRAINED_ON)
    trained = StagedCategory(category, train, [], levels, examples)
    scenes = [row.scene or row.file_name for row in dataset.select(name, "train")]
    # What `generate` has judged already, it judged by the whole photos, which says more.
    known = dict.fromkeys(row.original_sha256 for row in dataset.select(name, "test"))
    known |= info.withheld_tests.items()

    def read(photos: Sequence[Photo], place: str) -> tuple[list[Staged], dict[str, str]]:
        own = replace(category, train=(), test=photos)
        staged = stage_tests(own, framing, levels, scratch / place, threaded, on_progress)
        tests = list(threaded(_as_framed, staged.test))
        new = replace(trained, test=[item for item in tests if item.original_digest not in known])
        repeats = {item: origin(twin.photo) for item, twin in _repeats(new, scenes, info).items()}
        repeats |= {item: twin for item in tests if (twin := known.get(item.original_digest))}
        kept = [item for item in tests if item not in repeats]
        return kept, {origin(item.photo): twin for item, twin in repeats.items()}

    test, repeats = read(category.test, "test")
    if repeats:
        log.warning(f"{name}: {some(repeats)} repeat what was trained on, so they are not tested.")
    if all(item.photo.defect_type for item in test):
        # As when photos are split: the good ones that the dataset lacks are there to be tested.
        spare, seen = read(category.train, "good")
        test = spare + test
        if seen:
            log.info(f"{name}: {len(seen)} good photos were trained on, so they are not tested.")
    refuse_good_and_defective(replace(trained, test=test))
    _refuse_trained_as_good(replace(trained, test=test))
    new = [item for item in test if item.original_digest not in known]
    twins = without_twins(SplitCategory(replace(trained, test=new), [], {})).twins
    test = [item for item in test if origin(item.photo) not in twins]
    return SplitCategory(replace(trained, test=test), [], repeats, twins)


def _repeats(
    category: StagedCategory, scenes: Sequence[str], info: CategoryInfo
) -> dict[Staged, Staged]:
    thumbnails = [Thumbnail.of(item.arrays.small()) for item in category.train]
    found = repeated_tests(category, thumbnails)
    if not (info.crop and found):
        return found
    tracer = Tracer(item.arrays.image() for item in category.train)

    def is_telling(item: Staged, twin: Staged) -> bool:
        """A small, plain crop may match several scenes, and then it says nothing."""
        image, number = item.arrays.image(), category.train.index(twin)
        is_copy = not set(copy_marks(item)).isdisjoint(copy_marks(twin))
        if is_copy or tracer.trace(image, np.zeros(image.shape[:2], bool)):
            return True
        others = [own for own, s in zip(thumbnails, scenes, strict=True) if s != scenes[number]]
        suspects = [Thumbnail.of(item.arrays.small()), thumbnails[number]]
        return find_repeats(suspects, others) == [None, None]

    return {item: twin for item, twin in found.items() if is_telling(item, twin)}


def _from_rows(dataset: Dataset, name: str, split: Split, scratch: Path) -> list[Staged]:
    def staged(numbered: tuple[int, Row]) -> Staged:
        row, arrays = numbered[1], Arrays(f"{scratch}/{split}{numbered[0]}")
        arrays.keep_image(dataset.image(row.file_name))
        if row.mask_file_name:
            arrays.keep_mask(dataset.mask(row.mask_file_name))
        original, kind = row.original or row.file_name, row.defect_type or "defect"
        marks = Marks() if row.mask_file_name else None
        photo = Photo(Path(original), kind if row.label else None, marks, name=original)
        return _as_framed(Staged(photo, arrays, original_digest=row.original_sha256 or original))

    return list(threaded(staged, enumerate(dataset.select(name, split))))


def _as_framed(item: Staged) -> Staged:
    """A dataset holds only the crop of its photos, so all are compared by that."""
    image = item.arrays.image()
    item.arrays.keep_small(shrunk(image))
    return replace(item, digest=digest_of(as_rgb(image)))


def _refuse_trained_as_good(category: StagedCategory) -> None:
    good = {item.digest: item.photo.name for item in category.train}
    for item in category.test:
        shows_its_defect = not item.vanished_width and item.cropped_away < 1
        if item.photo.defect_type and shows_its_defect and item.digest in good:
            raise DefectsmithError(
                f"{item.photo.path} (defective) and the dataset's {good[item.digest]} (good) are "
                "the same image. Remove the wrong one."
            )
