"""COCO: a JSON file for each split, with an exact run-length mask for each defect."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..schema import Window
from .plan import Plan
from .tiles import Defect, Tile, write_images

Entry = dict[str, Any]


def write_coco(plan: Plan, out: Path) -> None:
    for split in plan.splits:
        images: list[Entry] = []
        annotations: list[Entry] = []
        for image_id, (image, defects) in enumerate(write_images(plan, out, split, _entries), 1):
            images.append({"id": image_id, **image})
            for defect in defects:
                annotations.append({"id": len(annotations) + 1, "image_id": image_id, **defect})
        content = {
            "info": {"description": "Exported by defectsmith. SOURCE.md has the licence."},
            "categories": [{"id": n, "name": name} for n, name in enumerate(plan.names, 1)],
            "images": images,
            "annotations": annotations,
        }
        (out / f"{split}.json").write_text(json.dumps(content))


def _entries(tile: Tile) -> tuple[Entry, list[Entry]]:
    image = {"file_name": tile.name, "width": tile.window.width, "height": tile.window.height}
    return image, [_annotation(defect, tile.window) for defect in tile.defects()]


def _annotation(defect: Defect, window: Window) -> Entry:
    places = defect.xs * window.height + defect.ys
    edges = np.setxor1d(places, places + 1, assume_unique=True)
    run_lengths = np.diff(edges, prepend=0, append=window.width * window.height)
    left, top = int(defect.xs[0]), int(defect.ys.min())
    return {
        "category_id": defect.class_number,
        "bbox": [left, top, int(defect.xs[-1]) + 1 - left, int(defect.ys.max()) + 1 - top],
        "area": len(places),
        "segmentation": {"size": window.shape, "counts": np.trim_zeros(run_lengths, "b").tolist()},
        "iscrowd": 0,
    }
