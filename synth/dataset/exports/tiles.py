"""Writing an export's images, with large frames cut into tiles, and finding their defects."""

import math
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...plumbing.errors import some
from ...plumbing.files import folder_name
from ...plumbing.images import encode_png
from ...plumbing.jobs import threaded
from ...plumbing.progress import log
from ..labels import CRUMB
from ..schema import Row, Window
from .plan import Plan

LARGEST_WHOLE, SIDE = 1024, 640  # for a category whose synthetic images are not windows
LEAST_SIDE = 64
OVERLAP = 0.1  # of a tile's side, at least

T = TypeVar("T")


class Defect(NamedTuple):
    class_number: int  # from 1
    xs: NDArray  # of its pixels, column by column
    ys: NDArray


@dataclass(frozen=True)
class Tile:
    """One exported image. Unless its frame is large, it shows all of that."""

    name: str
    window: Window
    ids: NDArray  # each pixel's defect, or 0
    classes: NDArray  # each defect's class
    areas: NDArray  # each defect's pixels in the whole frame

    def defects(self) -> Iterator[Defect]:
        ys, xs = np.divmod(np.flatnonzero(self.ids != 0), self.window.width)
        ids = self.ids[ys, xs]
        order = np.lexsort((ys, xs, ids))
        for own in np.split(order, np.flatnonzero(np.diff(ids[order], prepend=0)))[1:]:
            number = ids[own[0]]
            # A crumb that the tile's edge cut off is labelled in the tile beside it.
            if len(own) > CRUMB or 2 * len(own) >= self.areas[number]:
                yield Defect(int(self.classes[number]), xs[own], ys[own])


def write_images(plan: Plan, out: Path, split: str, describe: Callable[[Tile], T]) -> Iterator[T]:
    """Fill `images/SPLIT`, and describe each image."""
    dataset, folder = plan.dataset, out / "images" / split
    sides = {row.category: max(*row.window.shape, LEAST_SIDE) for row in dataset.rows if row.window}

    def write(number: int) -> list[T]:
        row = dataset.rows[number]
        ids, classes = plan.labels(row)
        areas = np.bincount(ids[ids != 0])
        if row.label and not areas.any():
            return []
        stem, windows = f"{number:07}_{folder_name(row.category)}", _windows(ids, sides, row)
        if len(windows) == 1:
            names = [f"{stem}.png"]
            shutil.copyfile(dataset.root / row.file_name, folder / names[0])
        else:
            names = [f"{stem}_x{window.x}_y{window.y}.png" for window in windows]
            image = dataset.image(row.file_name)
            for name, window in zip(names, windows, strict=True):
                (folder / name).write_bytes(encode_png(image[window.slices]))
        return [
            describe(Tile(name, window, ids[window.slices], classes, areas))
            for name, window in zip(names, windows, strict=True)
        ]

    folder.mkdir(parents=True)
    unmarked = []
    for number, tiles in zip(plan.splits[split], threaded(write, plan.splits[split]), strict=True):
        yield from tiles
        if not tiles:
            unmarked.append(dataset.rows[number].file_name)
    if unmarked:
        log.info(f"Left out, as a defect with no marked pixel passes as good: {some(unmarked, 3)}.")


def _windows(ids: NDArray, sides: dict[str, int], row: Row) -> list[Window]:
    """Tiles are as large as the synthetic windows, or size alone would tell good from bad."""
    side = sides.get(row.category) or (SIDE if ids.size > LARGEST_WHOLE**2 else max(ids.shape))
    height, width = (min(length, side) for length in ids.shape)
    corners = product(*(_starts(length, side) for length in ids.shape))
    return [Window(x=x, y=y, width=width, height=height) for y, x in corners]


def _starts(length: int, side: int) -> list[int]:
    room = max(length - side, 0)
    steps = math.ceil(room / (side * (1 - OVERLAP)))
    return [step * room // max(steps, 1) for step in range(steps + 1)]
