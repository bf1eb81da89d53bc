"""A category's files, sorted into photos with their marks, and the rest."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..recipe.schema import Settings
from .annotations.finding import find_annotations
from .annotations.regions import Annotation
from .listing import is_hidden, list_files, masks_among
from .marks import Marks
from .mask_files import usual_ground
from .pairing import Mark, Pairing, file_of
from .places import Place, Places
from .vocabulary import meaning

_NOT_DEFECTS = {"background", "_background_", "__background__", "__ignore__"}


@dataclass(frozen=True)
class Contents:
    folder: Path
    places: dict[Path, Place]  # of each photo
    marks: dict[Path, Marks]
    unpaired: list[Path]  # masks and annotations that match no photo
    others: list[Path]


def read_contents(folder: Path, settings: Settings) -> Contents:
    places = Places(folder, settings.folders)
    images, others = _list(folder, places.declared)
    if isinstance(settings.examples, Path):
        apart = settings.examples.expanduser().resolve()
        if folder in apart.parents and not places.of(apart).defect_type:
            images = [path for path in images if not path.is_relative_to(apart)]
            others = [path for path in others if not path.is_relative_to(apart)]
    if settings.mask.file:
        images = [path for path in images if path.resolve() != settings.mask.file.resolve()]
    if settings.mask.folder:
        images = _without_object_masks(images, settings.mask.folder.resolve(), folder, places)
    masks = {path for path in images if places.of(path.parent).role == "masks"}
    rest = [path for path in images if path not in masks]
    drawn_ones = masks_among(rest, folder)
    # Backlit parts look like masks. A folder that the recipe names as photos must hold some.
    with_photos = {path.parent for path in rest if path not in drawn_ones}
    masks |= {
        p for p in drawn_ones if p.parent in with_photos or not places.is_named_good(p.parent)
    }
    photos = {path: places.of(path.parent) for path in images if path not in masks}

    def is_wanted(path: Path) -> bool:
        place = places.of(path.parent)
        return not (place.role == "unused" and place.is_declared) and not is_hidden(path, folder)

    annotations = find_annotations(list(filter(is_wanted, others)), list(photos))
    annotations = [_defects_only(item, settings.good_labels) for item in annotations]
    mask_files = [path for path in images if path in masks and is_wanted(path)]
    pairing = Pairing(folder, photos if annotations or mask_files else {})
    annotated, masked = pairing.pair(annotations), pairing.pair(mask_files)
    taken = {id(mark) for marks in (*annotated.values(), *masked.values()) for mark in marks}
    drawn: list[Mark] = [*mask_files, *(item for item in annotations if item.regions)]
    read = {item.file for item in annotations}
    return Contents(
        folder,
        photos,
        _as_marks(annotated | masked),  # a mask is finer than a box around the same defect
        list(dict.fromkeys(file_of(mark) for mark in drawn if id(mark) not in taken)),
        [path for path in others if path not in read],
    )


def _list(folder: Path, declared: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The recipe may name folders that a walk does not reach, such as `../masks`."""
    images, others = list_files(folder)
    if not declared:
        return images, others
    reached = {parent for path in {path.parent for path in images} for parent in path.parents}
    reached |= {folder, *(path.parent for path in images)}
    for place in declared:
        if place not in reached:
            more_images, more_others = list_files(place)
            images, others = images + more_images, others + more_others
    return list(dict.fromkeys(images)), list(dict.fromkeys(others))


def _without_object_masks(
    images: Sequence[Path], masks_folder: Path, folder: Path, places: Places
) -> list[Path]:
    inside = [path for path in images if path.is_relative_to(masks_folder)]
    is_shared = inside and (
        folder.is_relative_to(masks_folder) or places.of(masks_folder).role == "good"
    )
    masks = masks_among(inside, folder) if is_shared else set(inside)
    return [path for path in images if path not in masks]


def _defects_only(annotation: Annotation, good_labels: Collection[str]) -> Annotation:
    harmless = _NOT_DEFECTS | {label.casefold() for label in good_labels}
    regions = tuple(
        region
        for region in annotation.regions
        if region.label.casefold() not in harmless and meaning(region.label).verdict != "good"
    )
    return replace(annotation, regions=regions)


def _as_marks(paired: dict[Path, list[Mark]]) -> dict[Path, Marks]:
    ground = usual_ground(m for marks in paired.values() for m in marks if isinstance(m, Path))
    return {
        photo: Marks(
            tuple(mark for mark in marks if isinstance(mark, Path)),
            tuple(mark for mark in marks if isinstance(mark, Annotation)),
            ground,
        )
        for photo, marks in paired.items()
    }
