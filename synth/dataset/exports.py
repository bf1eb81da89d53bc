"""A dataset in other tools' formats."""

import io
import json
import os
import shutil
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar, get_args

import cv2
import numpy as np
import yaml

from ..plumbing.errors import DefectsmithError, suggest
from ..plumbing.files import entries, folder_name, is_litter, work_folder, write_whole
from ..plumbing.images import Mask
from ..plumbing.jobs import batched, threaded
from .reader import Dataset, open_dataset
from .schema import CARD, Row, Split

ROWS_PER_SHARD = 1000
WORK = ".unfinished-export"  # exists only while an export is under way, or after one was killed
MOVING = f"{WORK}/moving"  # the names of the finished files, while they are moved into place

T = TypeVar("T")


def export(dataset_dir: str | Path, format: str, out: str | Path) -> Path:
    """Write a dataset as `webdataset`, `coco` or `yolo` into a new folder."""
    if format not in FORMATS:
        raise DefectsmithError(f"There is no format '{format}'. {suggest(format, FORMATS)}")
    dataset, out = open_dataset(dataset_dir), Path(out).expanduser()
    if out.resolve().is_relative_to(dataset.root.resolve()):
        raise DefectsmithError(f"{out} is inside the dataset. Choose another --out.")
    _require_room(out)
    with work_folder(out / WORK, is_needed=(out / MOVING).exists):
        _require_room(out)  # another export may have ended meanwhile
        draft = _fresh_draft(out)
        FORMATS[format](dataset, draft)
        if CARD in dataset.checksums:
            shutil.copyfile(dataset.root / CARD, draft / "SOURCE.md")  # it carries the licence
        write_whole(out / MOVING, "\n".join(item.name for item in entries(draft)))
        for item in entries(draft):
            item.rename(out / item.name)
        (out / MOVING).unlink()
    return out


def _left_by_a_killed_export(out: Path) -> list[Path]:
    names = (out / MOVING).read_bytes().splitlines() if (out / MOVING).is_file() else []
    return [path for path in entries(out) if os.fsencode(path.name) in names and path.name != WORK]


def _require_room(out: Path) -> None:
    if out.is_dir() and not (out / WORK).is_symlink():
        ours = {out / WORK, *_left_by_a_killed_export(out)}
        if all(path in ours or is_litter(path.name) for path in entries(out)):
            return
    if out.exists():
        raise DefectsmithError(f"{out} already exists. Choose a new or empty folder for --out.")


def _fresh_draft(out: Path) -> Path:
    """An empty folder to write in, with whatever a killed export left cleared away."""
    draft = out / WORK / "draft"
    draft.mkdir(exist_ok=True)
    for path in _left_by_a_killed_export(out):
        path.rename(draft / path.name)
    (out / MOVING).unlink(missing_ok=True)
    shutil.rmtree(draft)
    draft.mkdir()
    return draft


def write_webdataset(dataset: Dataset, out: Path) -> None:
    for split in get_args(Split):
        rows = list(enumerate(row for row in dataset.rows if row.split == split))
        for shard, share in enumerate(batched(rows, ROWS_PER_SHARD)):
            with tarfile.open(out / f"{split}-{shard:06}.tar", "w") as archive:
                for number, row in share:
                    for suffix, content in _members(dataset, row):
                        member = tarfile.TarInfo(f"{split}-{number:07}.{suffix}")
                        member.size = len(content)
                        archive.addfile(member, io.BytesIO(content))


def write_coco(dataset: Dataset, out: Path) -> None:
    for split in ("train", "val"):
        images: list[dict] = []
        annotations: list[dict] = []
        for row, name, regions in _copy_images(dataset, out, split, _coco_region):
            height, width = dataset.shape(row.file_name)
            image_id = len(images) + 1
            images.append({"id": image_id, "file_name": name, "width": width, "height": height})
            for region in regions:
                annotations.append({"id": len(annotations) + 1, "image_id": image_id, **region})
        content = {
            "info": {"description": "Exported by defectsmith. SOURCE.md has the licence."},
            "categories": [{"id": 1, "name": "defect"}],
            "images": images,
            "annotations": annotations,
        }
        (out / f"{split}.json").write_text(json.dumps(content))


def write_yolo(dataset: Dataset, out: Path) -> None:
    for split in ("train", "val"):
        (out / "labels" / split).mkdir(parents=True)
        for _, name, lines in _copy_images(dataset, out, split, _yolo_line):
            (out / "labels" / split / name).with_suffix(".txt").write_text("".join(lines))
    layout = {"train": "images/train", "val": "images/val", "names": {0: "defect"}}
    (out / "data.yaml").write_text(yaml.safe_dump(layout))


FORMATS: dict[str, Callable[[Dataset, Path], None]] = {
    "webdataset": write_webdataset,
    "coco": write_coco,
    "yolo": write_yolo,
}


def _members(dataset: Dataset, row: Row) -> Iterator[tuple[str, bytes]]:
    yield "png", (dataset.root / row.file_name).read_bytes()
    if row.mask_file_name:
        yield "mask.png", (dataset.root / row.mask_file_name).read_bytes()
    yield "cls", str(row.label).encode()
    yield "json", row.model_dump_json().encode()


def _copy_images(
    dataset: Dataset, out: Path, split: str, describe: Callable[[Mask], T]
) -> Iterator[tuple[Row, str, list[T]]]:
    """Each image's row, new name and described regions. Real test images are `val`."""

    def copy(number: int) -> tuple[Row, str, list[T]]:
        row = dataset.rows[number]
        name = f"{number:07}_{folder_name(row.category)}.png"
        shutil.copyfile(dataset.root / row.file_name, out / "images" / split / name)
        return row, name, list(map(describe, _regions(dataset, row)))

    (out / "images" / split).mkdir(parents=True)
    numbers = [
        number
        for number, row in enumerate(dataset.rows)
        # A defect with no mask is left out: it would pass as good.
        if (row.split == "test") == (split == "val") and (row.mask_file_name or not row.label)
    ]
    return threaded(copy, numbers)


def _regions(dataset: Dataset, row: Row) -> Iterator[Mask]:
    if row.mask_file_name:
        count, labels = cv2.connectedComponents(dataset.mask(row.mask_file_name).view(np.uint8))
        yield from (labels == label for label in range(1, count))


def _coco_region(region: Mask) -> dict:
    edges = np.flatnonzero(np.diff(region.ravel(order="F"), prepend=False))
    run_lengths = np.diff(edges, prepend=0, append=region.size).tolist()
    return {
        "category_id": 1,
        "bbox": cv2.boundingRect(region.view(np.uint8)),
        "area": int(np.count_nonzero(region)),
        "segmentation": {"size": region.shape, "counts": run_lengths},
        "iscrowd": 0,
    }


def _yolo_line(region: Mask) -> str:
    """The outer outline along pixel corners, so that a hairline crack still has an area."""
    corners = cv2.dilate(np.pad(region, (0, 1)).view(np.uint8), np.ones((2, 2), np.uint8))
    contour = cv2.findContours(corners, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0]
    values = (contour[:, 0] / region.shape[::-1]).ravel().tolist()
    return f"0 {' '.join(f'{value:.6f}' for value in values)}\n"
