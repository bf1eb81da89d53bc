"""What every format shares: each row's split, and the numbers of the classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...plumbing.errors import DefectsmithError, some
from ...plumbing.progress import log
from ..labels import UNNAMED, classes_of, has_known_classes, read_labels
from ..reader import Dataset
from ..schema import Row
from .holdout import held_out


@dataclass(frozen=True)
class Plan:
    dataset: Dataset
    splits: dict[str, list[int]]  # the rows' numbers, for `train`, `val` and any `test`
    has_classes: bool
    names: list[str]  # of the classes

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names, 1)}

    def labels(self, row: Row) -> tuple[NDArray, NDArray]:
        """Each pixel's defect, and each defect's class. Both count from 1, and 0 is good."""
        ids, names = read_labels(self.dataset, row)
        numbers = [self._numbers[name] if self.has_classes else 1 for name in names]
        return ids, np.array([0, *numbers])


def make_plan(dataset: Dataset, has_classes: bool) -> Plan:
    names = _class_names(dataset) if has_classes else [UNNAMED]
    val = held_out(dataset.rows)
    splits: dict[str, list[int]] = {"train": [], "val": [], "test": []}
    for number, row in enumerate(dataset.rows):
        split = "test" if row.split == "test" else "val" if row.file_name in val else "train"
        splits[split].append(number)
    if not splits["test"]:
        del splits["test"]
    return Plan(dataset, splits, has_classes, names)


def _class_names(dataset: Dataset) -> list[str]:
    """Those that can be learnt come first, so that test photos never change their numbers."""
    masked = [row for row in dataset.rows if row.mask_file_name]
    if mixed := [row.file_name for row in masked if not has_known_classes(row)]:
        raise DefectsmithError(
            f"{dataset.root} (format {dataset.manifest.format_version}) does not record which "
            f"defect each pixel belongs to, and {len(mixed):,} of its masks mix several kinds, "
            f"such as that of {mixed[0]}. Export it without --classes, or generate it again."
        )
    learnt = {name for row in masked if row.split != "test" for name in classes_of(row)}
    unseen = sorted({name for row in masked for name in classes_of(row)} - learnt)
    if unseen:
        log.info(
            f"Only the real test photos show {some(map(repr, unseen))}. To train on such a "
            "class, give examples of it, or name it as a kind's `defect_class` in the recipe."
        )
    return sorted(learnt) + unseen or [UNNAMED]
