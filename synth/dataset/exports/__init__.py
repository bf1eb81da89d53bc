"""A dataset in other tools' formats."""

import shutil
from collections.abc import Callable
from pathlib import Path

from ...plumbing.errors import DefectsmithError, suggest
from ..reader import open_dataset
from ..schema import CARD
from .coco import write_coco
from .folder import drafting
from .masks import write_masks
from .plan import Plan, make_plan
from .shards import write_webdataset
from .yolo import write_yolo

FORMATS: dict[str, Callable[[Plan, Path], None]] = {
    "webdataset": write_webdataset,
    "coco": write_coco,
    "yolo": write_yolo,
    "masks": write_masks,
}


def export(dataset_dir: str | Path, format: str, out: str | Path, *, classes: bool = False) -> Path:
    """Write a dataset as `webdataset`, `coco`, `yolo` or `masks` into a new folder.

    With `classes` each defect has its own class. Otherwise all have the class `defect`.
    """
    if format not in FORMATS:
        raise DefectsmithError(f"There is no format '{format}'. {suggest(format, FORMATS)}")
    dataset, out = open_dataset(dataset_dir), Path(out).expanduser()
    if out.resolve().is_relative_to(dataset.root.resolve()):
        raise DefectsmithError(f"{out} is inside the dataset. Choose another --out.")
    plan = make_plan(dataset, classes)
    with drafting(out) as draft:
        FORMATS[format](plan, draft)
        if CARD in dataset.checksums:
            shutil.copyfile(dataset.root / CARD, draft / "SOURCE.md")  # it carries the licence
    return out
