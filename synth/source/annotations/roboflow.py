"""Roboflow's multi-label export: a table with a column of 0 or 1 for each class."""

import csv
from pathlib import Path

from ..vocabulary import meaning
from .regions import Annotation, Region

CLASS_TABLE = "_classes.csv"


def read_class_table(path: Path) -> list[Annotation]:
    lines = path.read_text("utf-8-sig", errors="replace").splitlines()
    header, *rows = list(filter(None, csv.reader(lines, skipinitialspace=True))) or [[""]]
    if header[0] != "filename":  # a segmentation export lists its masks' values under this name
        return []
    return [
        Annotation(path, path.parent / name, _regions(name, header[1:], ticks))
        for name, *ticks in rows
    ]


def _regions(name: str, classes: list[str], ticks: list[str]) -> tuple[Region, ...]:
    if len(ticks) != len(classes) or not {tick.strip() for tick in ticks} <= {"0", "1"}:
        raise ValueError(f"{name} does not have 0 or 1 for each class")
    ticked = [label.strip() for label, tick in zip(classes, ticks, strict=True) if int(tick)]
    if unsure := [label for label in ticked if meaning(label).verdict == "unsure"]:
        raise ValueError(f"{name} has the class '{unsure[0]}', which may be good or defective")
    return tuple(Region(label, "point") for label in ticked)  # defective, with no place given
