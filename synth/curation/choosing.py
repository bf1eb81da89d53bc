"""Which rows go: those named, those of a kind or class, and those that cannot stay without them."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

from ..dataset.reader import Dataset
from ..dataset.schema import Row
from ..plumbing.errors import DefectsmithError, some, suggest
from ..plumbing.files import printable
from .samples import files_of

LARGEST_LIST = 256 * 2**20


def with_labels(
    dataset: Dataset, what: str, names: Sequence[str], labels_of: Callable[[Row], Sequence[str]]
) -> set[str]:
    """The synthetic images that show any of these. A real photo never goes for its class."""
    images = defaultdict(set)
    for row in dataset.rows:
        for label in labels_of(row) if names and row.split == "synthetic" else ():
            images[label].add(row.file_name)
    for name in names:
        if name not in images:
            hint = suggest(name, sorted(images)) if images else "This dataset records none."
            raise DefectsmithError(f"No synthetic sample has the {what} '{name}'. {hint}")
    return {image for name in names for image in images[name]}


def with_missing_files(dataset: Dataset, missing: Collection[str]) -> set[str]:
    """The synthetic images that lack a file of their own."""
    own = set(missing) - files_of(row for row in dataset.rows if row.split != "synthetic")
    return {row.file_name for row in dataset.rows if not own.isdisjoint(row.paths)}


def made_from(dataset: Dataset, images: set[str]) -> set[str]:
    """The synthetic images whose source photo or example is one of these."""
    return {
        row.file_name
        for row in dataset.rows
        if row.source in images or any(defect.example in images for defect in row.defects)
    }


def named(dataset: Dataset, drop: Iterable[str], gone: Collection[str]) -> set[str]:
    """The images that names, paths and list files mean. A list may repeat what is `gone`."""
    finder, images = _Finder(dataset, gone), set[str]()
    for item in map(os.path.expanduser, drop):
        path = Path(item)
        if (found := finder.find(item)) is not None:
            images.update(found)
        elif path.exists() and not path.is_dir() and path.suffix.lower() != ".png":
            for number, line in _lines(path):
                if (found := finder.find(line)) is None:
                    raise DefectsmithError(f"{item}, line {number}: {finder.unknown(line)}")
                images.update(found)
        else:
            raise DefectsmithError(f"{finder.unknown(item)} Nor is it a list file.")
    return images


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with path.open("rb") as file:
        content = file.read(LARGEST_LIST + 1)
    if len(content) > LARGEST_LIST:
        raise DefectsmithError(f"{path} is over {LARGEST_LIST // 2**20} MiB, the limit for a list.")
    try:
        text = content.decode(json.detect_encoding(content))  # Windows may save UTF-16, or a BOM
    except UnicodeDecodeError as error:
        raise DefectsmithError(f"{path} is not a list of names. Save it as UTF-8 text.") from error
    lines = text.replace("\r\n", "\n").split("\n")
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


class _Finder:
    """The images that a file or folder of the dataset stands for."""

    def __init__(self, dataset: Dataset, gone: Collection[str]) -> None:
        self._root = dataset.root.resolve()
        self._paths: dict[str, list[str]] = {name: [] for name in gone}
        self._short: dict[str, list[str]] = defaultdict(list)
        # Real photos first: a sample also names its source's files, which are not its own.
        for row in sorted(dataset.rows, key=lambda row: row.split == "synthetic"):
            for path in row.paths:
                self._paths.setdefault(path, [row.file_name])
            folder, _, name = row.file_name.rpartition("/")
            while folder:
                self._paths.setdefault(folder, []).append(row.file_name)
                folder = folder.rpartition("/")[0]
            if row.split == "synthetic":
                self._short[name.removesuffix(".png")].append(row.file_name)

    def find(self, name: str) -> list[str] | None:
        if name in self._paths:
            return self._paths[name]
        if not (name := name.strip()) or "\0" in name:
            return None
        path = Path(os.path.realpath(name))
        inner = path.relative_to(self._root) if path.is_relative_to(self._root) else Path(name)
        for spelling in (Path(name.replace("\\", "/")), inner):
            if (found := self._paths.get(printable(spelling.as_posix()))) is not None:
                return found
        images = self._short.get(name.removesuffix(".png"))
        if images and len(images) > 1:
            raise DefectsmithError(f"'{name}' could be any of {some(images, 4)}. Give it in full.")
        return images

    def unknown(self, name: str) -> str:
        return f"'{name[:200]}' is not an image or a folder of {self._root}."
