"""Telling annotations from the other files among the photos."""

import csv
import json
import re
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from pydantic import ValidationError

from ...plumbing.errors import DefectsmithError
from ...plumbing.images import SUFFIXES
from ..own_outputs import is_own_file
from ..vocabulary import ANNOTATIONS, BAD, GOOD, MASKS, meaning, words
from .coco import read_coco
from .labelme import read_labelme
from .regions import Annotation
from .roboflow import CLASS_TABLE, read_class_table
from .voc import read_voc
from .yolo import CLASS_LISTS, looks_like_yolo, read_classes, read_yolo

FORMATS = "labelme, COCO, YOLO and Pascal VOC"
MAX_BYTES = 512 * 2**20
GLANCE_BYTES = 16 * 2**10

_TEXT = {".json", ".jsonl", ".xml", ".txt", ".csv", ".tsv", ".manifest"}
_BINARY = {".xlsx", ".xls", ".ods", ".npy", ".npz", ".mat"}
_SHAPE_WORDS = {"bbox", "box", "polygon", "points", "regions", "shapes", "xmin"}
_LABEL_WORDS = ANNOTATIONS | BAD | MASKS | _SHAPE_WORDS | {"class", "classes", "verdict"}


def find_annotations(files: Sequence[Path], photos: Sequence[Path]) -> list[Annotation]:
    if not files:
        return []
    names = {name for photo in photos for name in (photo.name, photo.stem)}
    class_lists = {path.parent: path for path in files if path.name in CLASS_LISTS}

    @cache
    def classes(folder: Path) -> dict[str, str]:
        nearest = next(filter(None, map(class_lists.get, [folder, *folder.parents])), None)
        return read_classes(nearest) if nearest else {}

    def read(path: Path) -> list[Annotation]:
        suffix = path.suffix.lower()
        is_table = path.name == CLASS_TABLE
        if not (is_table or suffix in (".json", ".xml", ".txt")) or not path.is_file():
            return []
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES // 2**20} MiB")
        if is_table:
            return read_class_table(path)
        if suffix != ".txt":
            return _read_json(path) if suffix == ".json" else _read_xml(path)
        if path.stem not in names and not any(meaning(n).annotations for n in path.parts[-3:-1]):
            return []
        text = path.read_text("utf-8-sig", errors="replace")
        return read_yolo(path, text, classes(path.parent)) if looks_like_yolo(text) else []

    found = []
    for path in files:
        try:
            found += read(path)
        except (ValueError, RecursionError, csv.Error, ElementTree.ParseError) as error:
            raise DefectsmithError(
                f"{path}: cannot read these annotations: {_reason(error)}. "
                f"Correct or remove the file. The formats that are read are {FORMATS}."
            ) from error
    return found


def may_hold_labels(path: Path, stems: Collection[str]) -> bool:
    """Whether a file in a format that is not read seems to label photos of these names."""
    suffix = path.suffix.lower()
    is_named_so = not _LABEL_WORDS.isdisjoint(words(path.stem))
    if suffix not in _TEXT or is_own_file(path) or not path.is_file():
        return suffix in _BINARY and is_named_so
    text = _glance(path)
    said = set(words(text))
    if is_sidecar(path, stems):
        return is_named_so or not said.isdisjoint(_LABEL_WORDS)
    cells = re.split(r"[\s,;\"'<>/\\]+", text)
    files = [cell.rpartition(".") for cell in cells if cell[cell.rfind(".") :].lower() in SUFFIXES]
    if is_named_so:
        return bool(files) or not set(cells).isdisjoint(stems)
    if suffix == ".txt":  # it may be a README, whose words are many and may be photos' names
        return not said.isdisjoint(BAD) and any(stem in stems for stem, _, _ in files)
    names_a_photo = any(name in stems for name in (*cells, *(stem for stem, _, _ in files)))
    return names_a_photo and not said.isdisjoint(_LABEL_WORDS | GOOD)


def is_sidecar(path: Path, stems: Collection[str]) -> bool:
    """Whether a file is named after a photo, as `a.json` and `a.png.json` are."""
    return path.stem in stems or Path(path.stem).stem in stems


def _read_json(path: Path) -> list[Annotation]:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        if re.search('"(shapes|annotations|images)"', _glance(path)):
            raise
        return []
    keys = content.keys() if isinstance(content, dict) else set()
    if "shapes" in keys:
        return read_labelme(path, content)
    return read_coco(path, content) if {"images", "annotations"} <= keys else []


def _read_xml(path: Path) -> list[Annotation]:
    is_voc = re.search(r"<annotation[\s>]", _glance(path))
    return read_voc(path, ElementTree.parse(path).getroot()) if is_voc else []


def _glance(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(GLANCE_BYTES)


def _reason(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return str(error)
