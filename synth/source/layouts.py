"""Recognising the ways people lay out their photos."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..dataset.schema import is_dataset
from ..plumbing.errors import DefectsmithError, some
from ..plumbing.files import entries, is_litter, printable
from ..recipe.schema import FolderNames
from .listing import find_images, is_image
from .photos import Category, Photo, with_defect_masks

GOOD = {"good", "ok", "normal", "pass"}
BAD = {"bad", "ko", "ng", "nok", "fail", "defect", "defects", "defective", "abnormal", "anomaly"}
MASKS = {"ground_truth", "groundtruth", "gt", "mask", "masks"}


def category_folders(source: Path, named: FolderNames | None) -> dict[str, Path]:
    """The categories in a folder of categories, one category, or a plain folder."""

    def has_layout(folder: Path) -> bool:
        if named:
            return (folder / named.good[0]).is_dir()
        return bool(_subfolders(folder, GOOD | {"train"}) or _visa_split(folder))

    if has_layout(source):
        return {_own_name(source): source}
    folders = [f for f in _subfolders(source) if has_layout(f) or _loose_images(f)]
    if _loose_images(source) and not any(map(has_layout, folders)):
        return {_own_name(source): source}
    return {printable(folder.name): folder for folder in folders}


def read_category(name: str, folder: Path, named: FolderNames | None) -> Category:
    if named is None and (split_file := _visa_split(folder)):
        return _read_visa(name, folder, split_file)
    finder = _Finder(folder)
    if named is None and not _subfolders(folder, GOOD | {"train"}):
        _refuse_unknown(folder, _subfolders(folder))
        return Category(name, folder, [Photo(p) for p in _loose_images(folder)], (), finder.rest())

    named = named or _usual_names(folder)
    train = [Photo(path) for path in finder.images(named.good)]
    test = [Photo(path) for path in finder.images(named.test_good)]
    defective = [
        Photo(path, _defect_type(folder / place, path))
        for place in named.defective
        for path in finder.images([place])
    ]
    defective = with_defect_masks(defective, finder.images(named.masks))
    return Category(name, folder, train, test + defective, finder.rest())


class _Finder:
    """Lists images, and remembers them so that it can name what was left over."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.used: set[Path] = set()

    def images(self, places: Iterable[Path]) -> list[Path]:
        found = []
        for place in (self.folder / place for place in places):
            if not place.is_dir():
                raise DefectsmithError(f"{place} is not a folder. Check `folders` in the recipe.")
            found += find_images(place)[0]
        if twice := self.used.intersection(found):
            raise DefectsmithError(f"The recipe's `folders` overlap at {min(twice).parent}.")
        self.used.update(found)
        return found

    def rest(self) -> list[Path]:
        used = self.used or set(_loose_images(self.folder))
        images, others = find_images(self.folder)
        return others + [path for path in images if path not in used]


def _usual_names(folder: Path) -> FolderNames:
    masks = _subfolders(folder, MASKS)
    if trains := _subfolders(folder, {"train"}):
        good = _subfolders(trains[0], GOOD) or trains
        if good == trains:
            _refuse_unknown(trains[0], _subfolders(trains[0]))
        tests = _subfolders(folder, {"test"})
        if tests and _loose_images(tests[0]):
            raise DefectsmithError(
                f"{tests[0]} holds images with no label. Sort them into good/ and bad/."
            )
        labelled = [sub for test in tests for sub in _subfolders(test)]
        masks += [sub for sub in labelled if sub.name.lower() in MASKS]
        test_good = [sub for sub in labelled if sub.name.lower() in GOOD]
        defective = [sub for sub in labelled if sub not in test_good + masks]
    else:
        good, test_good, defective = _subfolders(folder, GOOD), [], _subfolders(folder, BAD)
        _refuse_unknown(folder, set(_subfolders(folder)) - {*good, *defective, *masks})
    roles = {"good": good, "test_good": test_good, "defective": defective, "masks": masks}
    return FolderNames.model_validate(
        {role: [path.relative_to(folder) for path in paths] for role, paths in roles.items()}
    )


def _refuse_unknown(folder: Path, subfolders: Iterable[Path]) -> None:
    if unknown := sorted(sub.name for sub in subfolders if find_images(sub)[0]):
        raise DefectsmithError(
            f"{folder}: cannot tell whether the images in {some(unknown)} show good parts. "
            "Move them, or say which folder is which under `folders` in the recipe."
        )


def _defect_type(place: Path, image: Path) -> str:
    below = image.relative_to(place).parts
    return printable(below[0] if len(below) > 1 and place.name.lower() in BAD else place.name)


def _visa_split(folder: Path) -> Path | None:
    split_file = folder.absolute().parent / "split_csv" / "1cls.csv"
    return split_file if split_file.is_file() and (folder / "Data").is_dir() else None


def _read_visa(name: str, folder: Path, split_file: Path) -> Category:
    def inside(path: str) -> Path:
        return folder / path.replace("\\", "/").partition("/")[2]

    splits: dict[str, list[Photo]] = {"train": [], "test": []}
    try:
        with split_file.open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file, restval=""):
                if row["object"] == name:
                    defect_type = {"normal": None, "anomaly": "anomaly"}[row["label"]]
                    mask = inside(row["mask"]) if row["mask"] else None
                    splits[row["split"]].append(Photo(inside(row["image"]), defect_type, mask))
    except (KeyError, UnicodeError, csv.Error) as error:
        raise DefectsmithError(
            f"{split_file}: cannot read {error}. It needs VisA's comma-separated columns: "
            "object, split (train or test), label (normal or anomaly), image, mask."
        ) from error
    train = [photo for photo in splits["train"] if not photo.defect_type]
    finder = _Finder(folder)
    finder.used = {path for p in train + splits["test"] for path in (p.path, p.mask) if path}
    return Category(name, folder, train, splits["test"], finder.rest())


def _own_name(folder: Path) -> str:
    """`screw/train/good` is still the screw."""
    names = reversed(folder.resolve().parts[1:])
    return printable(next((n for n in names if n.lower() not in GOOD | {"train"}), "part"))


def _subfolders(folder: Path, named: set[str] | None = None) -> list[Path]:
    return [
        path
        for path in entries(folder)
        if path.is_dir()
        and not (path.name.startswith(".") or is_litter(path.name) or is_dataset(path))
        and (named is None or path.name.lower() in named)
    ]


def _loose_images(folder: Path) -> Sequence[Path]:
    return [path for path in entries(folder) if is_image(path) and not path.is_dir()]
