"""Images beside masks that hold each pixel's class number, for semantic segmentation."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...plumbing.errors import DefectsmithError
from ...plumbing.images import encode_png
from .plan import Plan
from .tiles import Tile, write_images

MOST_CLASSES = 254  # many trainers ignore the value 255


def write_masks(plan: Plan, out: Path) -> None:
    def encode(tile: Tile) -> tuple[str, bytes]:
        return tile.name, class_mask(tile.ids, tile.classes)

    write_class_list(plan, out)
    for split in plan.splits:
        (out / "masks" / split).mkdir(parents=True)
        for name, content in write_images(plan, out, split, encode):
            (out / "masks" / split / name).write_bytes(content)


def class_mask(ids: NDArray, classes: NDArray) -> bytes:
    return encode_png(classes.astype(np.uint8).take(ids))


def write_class_list(plan: Plan, out: Path) -> None:
    if len(plan.names) > MOST_CLASSES:
        raise DefectsmithError(
            f"A mask holds {MOST_CLASSES} classes, and this dataset has {len(plan.names):,}. "
            "Export it without --classes, or as coco."
        )
    (out / "classes.json").write_text(json.dumps(["background", *plan.names], indent=2) + "\n")
