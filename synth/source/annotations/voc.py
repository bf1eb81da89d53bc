"""Pascal VOC: one XML file of boxes for each photo."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element

from .regions import Annotation, Region, stated_shape


def read_voc(path: Path, root: Element) -> list[Annotation]:
    regions = tuple(map(_region, root.iterfind("object")))
    height, width = (float(root.findtext(f"size/{side}") or 0) for side in ("height", "width"))
    return [Annotation(path, path.with_suffix(""), regions, stated_shape(height, width))]


def _region(item: Element) -> Region:
    sides = ("xmin", "ymin", "xmax", "ymax")
    corners = tuple(float(item.findtext(f"bndbox/{side}", "nan")) for side in sides)
    if not all(map(math.isfinite, corners)):
        raise ValueError("an object has no whole `bndbox`")
    return Region((item.findtext("name") or "defect").strip(), "rectangle", corners)
