"""VisA's split file, which lists every photo with its label and mask."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from ..plumbing.errors import DefectsmithError
from ..plumbing.files import check_relative
from .marks import Marks
from .photos import Photo

COLUMNS = ("object", "split", "label", "image", "mask")

_DEFECT_TYPES = {"normal": None, "anomaly": "anomaly"}


def split_file_of(folder: Path) -> Path | None:
    split_file = folder.absolute().parent / "split_csv" / "1cls.csv"
    return split_file if split_file.is_file() and (folder / "Data").is_dir() else None


def read_visa(folder: Path, split_file: Path) -> tuple[list[Photo], list[Photo]]:
    """A category's training and test photos."""
    listed: dict[Path, tuple[Photo, bool]] = {}
    for line, row in _rows(split_file):
        try:
            # A row with a mistyped object still has its category at the start of its path.
            image_home = row["image"].replace("\\", "/").partition("/")[0]
            if folder.name.casefold() not in (row["object"].casefold(), image_home.casefold()):
                continue
            entry = _entry(row, folder)
            if listed.setdefault(entry[0].path, entry) != entry:
                raise ValueError(f"{row['image']} is listed twice, differently")
        except ValueError as error:
            raise DefectsmithError(f"{split_file}, line {line}: {error}. Correct it.") from error
    if not listed:
        raise DefectsmithError(f"{split_file} lists no image of {folder.name}. Add its rows.")
    train = [photo for photo, is_trained in listed.values() if is_trained]
    return train, [photo for photo, is_trained in listed.values() if not is_trained]


def _entry(row: dict[str, str], folder: Path) -> tuple[Photo, bool]:
    """A row's photo, and whether it is for training."""

    def inside(path: str) -> Path:
        return folder / check_relative(path.replace("\\", "/").partition("/")[2] or path)

    split, label = row["split"].casefold(), row["label"].casefold()
    if split not in ("train", "test"):
        raise ValueError(f"the split '{row['split']}' is neither train nor test")
    if label not in _DEFECT_TYPES:
        raise ValueError(f"the label '{row['label']}' is neither normal nor anomaly")
    if not row["image"]:
        raise ValueError("no image is named")
    defect_type = _DEFECT_TYPES[label]
    marks = Marks((inside(row["mask"]),)) if defect_type and row["mask"] else None
    return Photo(inside(row["image"]), defect_type, marks), split == "train" and not defect_type


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The filled rows below the header, with their line numbers."""
    text = path.read_text("utf-8-sig", errors="replace")
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            table = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error:
            continue
        header = None
        for line, cells in table:
            names = [cell.casefold() for cell in cells]
            if set(COLUMNS) <= set(names):
                header = names
            elif header and any(cells):
                yield line, dict.fromkeys(COLUMNS, "") | dict(zip(header, cells, strict=False))
        if header:
            return
    raise DefectsmithError(
        f"{path} has no header with the columns {', '.join(COLUMNS)}. Save it as CSV in UTF-8."
    )
