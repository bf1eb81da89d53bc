"""labelme, and the tools that copy its format: one JSON file for each photo."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, FiniteFloat

from ..vocabulary import meaning
from .regions import Annotation, Kind, Region, stated_shape

_KINDS: dict[str, Kind] = {
    "polygon": "outline",
    "rotation": "outline",
    "oriented_rectangle": "outline",
    "rectangle": "rectangle",
    "circle": "circle",
    "line": "line",
    "linestrip": "line",
    "point": "point",
    "points": "point",
    "mask": "bitmap",
}


class _Shape(BaseModel):
    label: str
    points: list[tuple[FiniteFloat, FiniteFloat]] = Field(min_length=1)
    shape_type: str | None = None
    mask: str | None = None


class _File(BaseModel):
    shapes: list[_Shape]
    flags: dict[str, bool] | None = None
    height: int | None = Field(None, alias="imageHeight")
    width: int | None = Field(None, alias="imageWidth")


def read_labelme(path: Path, content: Any) -> list[Annotation]:
    parsed = _File.model_validate(content)
    regions = [_region(shape) for shape in parsed.shapes]
    # A ticked flag says that the part is defective, but not where.
    ticked = [flag for flag, is_set in (parsed.flags or {}).items() if is_set]
    regions += [Region(flag, "point") for flag in ticked if meaning(flag).verdict == "bad"]
    # labelme itself pairs by the file's name. `imagePath` goes stale when photos are renamed.
    shape = stated_shape(parsed.height, parsed.width)
    return [Annotation(path, path.with_suffix(""), tuple(regions), shape)]


def _region(shape: _Shape) -> Region:
    kind = _KINDS.get(shape.shape_type or "polygon")
    if kind is None:
        raise ValueError(f"shapes of type '{shape.shape_type}' are not read")
    if kind == "outline" and len(shape.points) < 3:
        kind = "line"
    points = tuple(value for point in shape.points for value in point)
    return Region(shape.label, kind, points, shape.mask or "")
