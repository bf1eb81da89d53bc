"""COCO: one JSON file of polygons, run lengths or boxes for many photos."""

from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import BaseModel, FiniteFloat, NonNegativeInt

from .regions import Annotation, Region, stated_shape


class _Runs(BaseModel):
    size: tuple[int, int]
    counts: str | tuple[NonNegativeInt, ...]


class _Object(BaseModel):
    image_id: int | str
    category_id: int | str | None = None
    segmentation: list[tuple[FiniteFloat, ...]] | _Runs | None = None
    bbox: list[FiniteFloat] | None = None


class _Image(BaseModel):
    id: int | str
    file_name: str
    height: float | None = None
    width: float | None = None


class _Class(BaseModel):
    id: int | str
    name: str


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Object]
    categories: list[_Class] = []


def read_coco(path: Path, content: Any) -> list[Annotation]:
    parsed = _File.model_validate(content)
    labels = {str(item.id): item.name for item in parsed.categories}
    regions: dict[str, list[Region]] = {str(image.id): [] for image in parsed.images}
    shapes = {str(image.id): stated_shape(image.height, image.width) for image in parsed.images}
    if len(regions) < len(parsed.images):
        raise ValueError("two images share an id")
    for item in parsed.annotations:
        image_id = str(item.image_id)
        if image_id not in regions:
            raise ValueError(f"an annotation is for image {image_id}, which is not listed")
        if isinstance(item.segmentation, _Runs):
            shapes[image_id] = stated_shape(*item.segmentation.size)
        regions[image_id] += _regions(item, labels.get(str(item.category_id), "defect"))
    return [
        Annotation(
            path,
            # The file's own name counts as a folder, since `instances_val.json` is for `val/`.
            path.with_suffix("").joinpath(*_inner_parts(image.file_name)),
            tuple(regions[str(image.id)]),
            shapes[str(image.id)],
        )
        for image in parsed.images
    ]


def _inner_parts(file_name: str) -> tuple[str, ...]:
    path = PureWindowsPath(file_name)  # it takes either slash
    return path.parts[-2:] if path.anchor else path.parts


def _regions(item: _Object, label: str) -> list[Region]:
    if isinstance(item.segmentation, _Runs):
        return [Region(label, "rle", encoded=item.segmentation.counts)]
    if polygons := [points for points in item.segmentation or () if len(points) >= 6]:
        return [Region(label, "polygon", points) for points in polygons]
    if not item.bbox:
        return [Region(label, "point")]  # defective, with no place given
    left, top, width, height = item.bbox
    return [Region(label, "box", (left, top, left + width, top + height))]
