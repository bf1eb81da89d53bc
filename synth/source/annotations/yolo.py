"""YOLO: one text file of boxes or polygons for each photo."""

import re
from pathlib import Path

from ...recipe.yaml_text import read_yaml
from .regions import Annotation, Region

CLASS_LISTS = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names")

_ROW_OF_NUMBERS = re.compile(r"\s*([^\s,]+[ \t,]+)?([-+.\deE]+[ \t,]+){3}[-+.\deE]+([\s,]|\Z)")


def looks_like_yolo(text: str) -> bool:
    """True of near misses too, such as commas or UTF-16, which must be refused and not skipped."""
    return not text.strip() or "\0" in text or bool(_ROW_OF_NUMBERS.match(text))


def read_yolo(path: Path, text: str, classes: dict[str, str]) -> list[Annotation]:
    if "\0" in text:
        raise ValueError("it is not UTF-8 text")
    regions = tuple(_region(line.split(), classes) for line in text.splitlines() if line.strip())
    return [Annotation(path, path.with_suffix(""), regions, is_fractional=True)]


def read_classes(path: Path) -> dict[str, str]:
    """The name of each class number."""
    if path.suffix in (".yaml", ".yml"):
        content = read_yaml(path)
        names = content.get("names") if isinstance(content, dict) else None
    else:
        names = path.read_text("utf-8-sig", errors="replace").splitlines()
    numbered = names.items() if isinstance(names, dict) else enumerate(names or ())
    return {str(number): str(name).strip() for number, name in numbered}


def _region(row: list[str], classes: dict[str, str]) -> Region:
    number, *values = map(float, row)
    is_box = len(values) in (4, 5)  # a fifth is a confidence
    is_polygon = len(values) >= 6 and len(values) % 2 == 0
    if not (number.is_integer() and (is_box or is_polygon) and all(-1 < v < 2 for v in values)):
        raise ValueError(f"'{' '.join(row)[:60]}' is not a class and fractions of the frame")
    label = classes.get(str(int(number))) or str(int(number))
    if is_polygon:
        return Region(label, "polygon", tuple(values))
    x, y, width, height = values[:4]
    return Region(label, "box", (x - width / 2, y - height / 2, x + width / 2, y + height / 2))
