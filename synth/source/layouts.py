"""From a category's folder to its training and test photos."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..plumbing.progress import log
from ..recipe.schema import Settings
from .contents import read_contents
from .labelling import Labelled, label_photos
from .listing import list_files
from .photos import Category, Photo
from .refusals import check_labels, check_surroundings, relative
from .visa import read_visa, split_file_of


def read_category(name: str, folder: Path, settings: Settings, needs_good: bool = True) -> Category:
    if not settings.folders and (split_file := split_file_of(folder)):
        return _from_split_file(name, folder, split_file)
    contents = read_contents(folder, settings)
    labelled = label_photos(contents)
    if not settings.folders:
        check_surroundings(folder, labelled, settings.mask.folder)
    check_labels(contents, labelled, needs_good)
    train, test = _good_photos(name, labelled)
    _name_left_out(name, folder, labelled.left_out)
    if contents.unpaired:
        unpaired = relative(contents.unpaired, folder)
        log.warning(f"{name}: these match no photo, so they are not used: {unpaired}.")
    defective = [
        replace(photo, is_filed_for_training=contents.places[photo.path].split == "train")
        for photo in labelled.defective
    ]
    return Category(name, folder, train, test + defective, contents.others)


def _good_photos(name: str, labelled: Labelled) -> tuple[list[Photo], list[Photo]]:
    """Validation photos stand in for missing test photos, and else add to the training ones."""
    good = labelled.good
    train, test = good["train"] + good[None], good["test"]
    if not good["val"]:
        return train, test
    is_tested = bool(train and labelled.defective and not test)
    use = "testing" if is_tested else "training"
    log.info(f"{name}: {len(good['val'])} good validation images are used for {use}.")
    return (train, good["val"]) if is_tested else (train + good["val"], test)


def _from_split_file(name: str, folder: Path, split_file: Path) -> Category:
    train, test = read_visa(folder, split_file)
    listed = {photo.path for photo in train + test} | {p.mask.source for p in test if p.mask}
    images, others = list_files(folder)
    _name_left_out(name, folder, [path for path in images if path not in listed])
    return Category(name, folder, train, test, others)


def _name_left_out(name: str, folder: Path, images: Sequence[Path]) -> None:
    # A loose picture goes by its own name, and the others by their folder's.
    counts = Counter(path if path.parent == folder else path.parent for path in images)
    for place, count in counts.items():
        how_many = f" ({count} images)" if count > 1 else ""
        log.warning(f"{name}: {relative([place], folder)}{how_many} has no label and is left out.")
