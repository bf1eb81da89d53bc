"""YOLO: a text file for each image, with one polygon for each defect."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import yaml
from numpy.typing import NDArray

from .plan import Plan
from .tiles import Defect, Tile, write_images

MOST_OUTLINES = 64  # of one defect's pieces and holes; the smallest beyond that are left out
MOST_COMPARED = 256  # points of each outline, in looking for the shortest seam


def write_yolo(plan: Plan, out: Path) -> None:
    for split in plan.splits:
        (out / "labels" / split).mkdir(parents=True)
        for name, text in write_images(plan, out, split, label_file):
            (out / "labels" / split / name).with_suffix(".txt").write_text(text)
    folders = "".join(f"{split}: images/{split}\n" for split in plan.splits)
    # Always quoted: YAML's versions disagree on what `1e3` or `no` means.
    quoted = (yaml.safe_dump(name, default_style='"', width=math.inf) for name in plan.names)
    names = "".join(f"  {number}: {name}" for number, name in enumerate(quoted))
    (out / "data.yaml").write_text(f"{folders}names:\n{names}")


def label_file(tile: Tile) -> tuple[str, str]:
    lines = []
    for defect in tile.defects():
        values = (_joined(_outlines(defect)) / tile.window.shape[::-1]).ravel().tolist()
        lines.append(f"{defect.class_number - 1} {' '.join(f'{v:.6f}' for v in values)}\n")
    return tile.name, "".join(lines)


def _outlines(defect: Defect) -> list[NDArray]:
    """Along pixel corners, so that a hairline crack still has an area. The largest is first."""
    left, top = int(defect.xs.min()), int(defect.ys.min())
    pixels = np.zeros((defect.ys.max() - top + 2, defect.xs.max() - left + 2), np.uint8)
    pixels[defect.ys - top, defect.xs - left] = 1
    corners = cv2.dilate(pixels, np.ones((2, 2), np.uint8))
    found, _ = cv2.findContours(corners, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))
    largest = sorted(found, key=cv2.contourArea, reverse=True)[:MOST_OUTLINES]
    return [outline[:, 0] for outline in largest]


def _joined(outlines: Sequence[NDArray]) -> NDArray:
    """One polygon, which runs out to each further outline and back along a seam of no width."""
    polygon, middle = outlines[0], outlines[0].mean(axis=0)
    for outline in sorted(outlines[1:], key=lambda points: math.dist(points[0], middle)):
        here, there = _nearest(polygon, outline)
        detour = outline[there:], outline[: there + 1]
        polygon = np.concatenate([polygon[: here + 1], *detour, polygon[here:]])
    return polygon


def _nearest(one: NDArray, other: NDArray) -> tuple[int, int]:
    step, other_step = (math.ceil(len(points) / MOST_COMPARED) for points in (one, other))
    distances = np.square(one[::step, None] - other[::other_step]).sum(axis=2)
    here, there = divmod(int(distances.argmin()), distances.shape[1])
    return here * step, there * other_step
