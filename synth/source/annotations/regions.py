"""Annotations in one form, whichever tool wrote them, and how they are drawn."""

import base64
import io
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import PIL.Image
import PIL.ImageDraw

from ...plumbing.errors import DefectsmithError
from ...plumbing.formats import MAX_PIXELS
from ...plumbing.images import Mask
from ...plumbing.shared_state import warnings_ignored

# A polygon or a box runs along the edges of pixels. The other kinds name the pixels themselves.
Kind = Literal["polygon", "box", "rle", "outline", "rectangle", "circle", "line", "point", "bitmap"]

LINE_WIDTH = 10  # pixels, for lines and points, as labelme draws them


@dataclass(frozen=True)
class Region:
    label: str
    kind: Kind
    points: tuple[float, ...] = ()  # x, y, x, y, ...; two corners for a box
    encoded: str | tuple[int, ...] = ""  # run lengths, or a PNG in base64


@dataclass(frozen=True)
class Annotation:
    file: Path
    photo: Path  # where the file suggests that its photo is; only the names are compared
    regions: tuple[Region, ...]
    shape: tuple[int, int] | None = None  # the height and width that it was drawn on
    is_fractional: bool = False  # whether points are fractions of the photo's sides


def stated_shape(height: float | None, width: float | None) -> tuple[int, int] | None:
    """Some tools leave the size out, or write zeros."""
    if not height or not width:
        return None
    if not (height >= 1 and width >= 1 and height * width <= MAX_PIXELS):
        raise ValueError(f"no photo is {width:g}×{height:g}")
    return int(height), int(width)


def draw(annotation: Annotation, photo_shape: tuple[int, ...]) -> Mask:
    height, width = annotation.shape or photo_shape[:2]
    canvas = PIL.Image.new("1", (width, height))
    sides = np.array([width, height])
    try:
        for region in annotation.regions:
            points = np.reshape(region.points, (-1, 2)) * (sides if annotation.is_fractional else 1)
            _draw_region(canvas, region, points.clip(-sides, 2 * sides))
    except (ValueError, OSError, OverflowError, PIL.Image.DecompressionBombError) as error:
        raise DefectsmithError(
            f"{annotation.file}: cannot draw a region of {annotation.photo.name} ({error})"
        ) from error
    return np.array(canvas.convert("L")) > 0


def _draw_region(canvas: PIL.Image.Image, region: Region, points: np.ndarray) -> None:
    pen, flat = PIL.ImageDraw.Draw(canvas), points.ravel().tolist()
    match region.kind:
        case "polygon" | "rle":
            canvas.paste(1, mask=PIL.Image.fromarray(_as_coco(region, flat, *canvas.size)))
        case "box":
            first, last = points.min(axis=0).round(), points.max(axis=0).round() - 1
            pen.rectangle([*first, *np.maximum(first, last)], fill=1)
        case "rectangle":
            pen.rectangle([*points.min(axis=0), *points.max(axis=0)], fill=1)
        case "outline":
            pen.polygon(flat, fill=1, outline=1)
        case "circle":
            pen.circle(flat[:2], math.dist(points[0], points[-1]), fill=1)
        case "line":
            pen.line(flat, fill=1, width=LINE_WIDTH)
        case "point":
            for point in points.tolist():
                pen.circle(point, LINE_WIDTH / 2, fill=1)
        case "bitmap":
            content = io.BytesIO(base64.b64decode(str(region.encoded)))
            patch = np.array(PIL.Image.open(content, formats=["PNG"]).convert("L")) > 0
            canvas.paste(1, (int(flat[0]), int(flat[1])), PIL.Image.fromarray(patch))


def _as_coco(region: Region, points: list[float], width: int, height: int) -> Mask:
    from pycocotools import mask as coco

    runs = {"size": [height, width], "counts": region.encoded}
    if region.kind == "polygon":
        (runs,) = coco.frPyObjects([points], height, width)
    elif isinstance(region.encoded, tuple):
        if sum(region.encoded) != height * width:
            raise ValueError("its run lengths do not add up to the photo")
        runs = coco.frPyObjects(runs | {"counts": list(region.encoded)}, height, width)
    with warnings_ignored():  # it calls NumPy in a deprecated way
        mask = coco.decode(runs) > 0
    # Runs that stop short leave the rest of the array as it was found.
    if np.count_nonzero(mask) != coco.area(runs):
        raise ValueError("its run lengths do not add up to the photo")
    return mask
