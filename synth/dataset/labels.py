"""Which defect each pixel of a row's mask belongs to, and that defect's class."""

import re
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ..plumbing.errors import DefectsmithError
from ..plumbing.images import Mask
from ..plumbing.morphology import dilate, disk
from .reader import Dataset
from .schema import FIRST_OWNER, METADATA, Row

CRUMB = 8  # pixels: a piece this small is no defect of its own, if it can be part of another
CRUMB_REACH = 8  # pixels
UNNAMED = "defect"


class Labels(NamedTuple):
    ids: NDArray  # (H, W): 0 where all is good, and otherwise a defect's number, from 1
    classes: list[str]  # of each defect


def encode_owners(owners: NDArray) -> str:
    """A row's `owners`, from each marked pixel's place in its `defects`."""
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    runs = zip(owners[starts].tolist(), np.diff(starts, append=len(owners)).tolist(), strict=True)
    return "".join([f"{chr(FIRST_OWNER + owner)}{length}" for owner, length in runs])


def classes_of(row: Row) -> tuple[str, ...]:
    """The classes that a row's image shows."""
    if not row.label:
        return ()
    if row.defect_type:
        return (row.defect_type,)
    return tuple(sorted({defect.defect_class for defect in row.defects})) or (UNNAMED,)


def has_known_classes(row: Row) -> bool:
    return bool(row.owners) or len(classes_of(row)) < 2


def read_labels(dataset: Dataset, row: Row) -> Labels:
    """A defect whose class was not recorded has the class `UNNAMED`."""
    shape = dataset.shape(row.file_name)
    if not row.mask_file_name:
        return Labels(np.zeros(shape, np.uint8), [])
    mask = dataset.mask(row.mask_file_name)
    if mask.shape != shape:
        raise DefectsmithError(f"{dataset.root / row.mask_file_name} is not its image's size.")
    if row.owners:
        classes = [row.defect_type or defect.defect_class for defect in row.defects]
        return Labels(_owned(mask, row.owners, dataset.root / row.file_name), classes)
    is_one = row.source and len(row.defects) == 1
    count, ids = (1, mask.view(np.uint8)) if is_one else _regions(mask)
    names = classes_of(row)
    return Labels(ids, [names[0] if len(names) == 1 else UNNAMED] * count)


def _owned(mask: Mask, owners: str, image: Path) -> NDArray:
    numbers = [ord(letter) - FIRST_OWNER + 1 for letter in re.findall("[a-z]", owners)]
    lengths = list(map(int, re.findall("[0-9]+", owners)))
    if sum(lengths) != np.count_nonzero(mask):
        raise DefectsmithError(f"{image}: its `owners` in {METADATA} do not fit its mask.")
    ids = np.zeros(mask.shape, np.uint8)
    ids[mask] = np.repeat(numbers, lengths)
    return ids


def _regions(mask: Mask) -> tuple[int, NDArray]:
    """Connected regions, where a crumb counts with whatever lies near it."""
    count, ids, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    is_crumb = stats[:, cv2.CC_STAT_AREA] <= CRUMB
    if is_crumb[1:].any():
        reach = dilate(mask & is_crumb[ids], disk(2 * CRUMB_REACH))
        count, ids = cv2.connectedComponents((mask | reach).view(np.uint8))
    return count - 1, ids * mask
