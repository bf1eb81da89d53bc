"""WebDataset: tar files of whole rows, with a card that tells Hugging Face how to read them."""

import io
import json
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import yaml

from ...plumbing.images import encode_png
from ...plumbing.jobs import batched
from ..features import row_features
from ..schema import CARD, Row
from .masks import class_mask, write_class_list
from .plan import Plan

ROWS_PER_SHARD = 1000

_CARD = """\
---
{header}---

# Synthetic defects, as WebDataset shards

`SOURCE.md` has the contents and the licence.

```python
from datasets import load_dataset

splits = load_dataset("path/to/this/folder")
```
"""


def write_webdataset(plan: Plan, out: Path) -> None:
    if plan.has_classes:
        write_class_list(plan, out)
    patterns = defaultdict(list)
    for split, numbers in plan.splits.items():
        series = defaultdict(list)
        for number in numbers:
            series[_series(plan.dataset.rows[number], split)].append(number)
        for name, own in series.items():
            patterns[split].append(f"{name}-[0-9]*.tar")
            for shard, share in enumerate(batched(own, ROWS_PER_SHARD)):
                with tarfile.open(out / f"{name}-{shard:06}.tar", "w") as archive:
                    for number in share:
                        _add(archive, plan, number)
    (out / CARD).write_text(_card(patterns, plan.has_classes))


def _series(row: Row, split: str) -> str:
    """Hugging Face finds a shard's split in its name, and wants like files in like samples."""
    if row.split in ("synthetic", "example"):
        return f"{row.split}-{split}"
    return f"{split}-unmasked" if _is_unmasked(row) else split


def _is_unmasked(row: Row) -> bool:
    return bool(row.label) and not row.mask_file_name


def _add(archive: tarfile.TarFile, plan: Plan, number: int) -> None:
    row = plan.dataset.rows[number]
    for suffix, content in _members(plan, row):
        member = tarfile.TarInfo(f"{row.split}-{number:07}.{suffix}")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))


def _members(plan: Plan, row: Row) -> Iterator[tuple[str, bytes]]:
    dataset = plan.dataset
    yield "png", (dataset.root / row.file_name).read_bytes()
    if row.mask_file_name:
        yield "mask.png", (dataset.root / row.mask_file_name).read_bytes()
    elif not row.label:
        yield "mask.png", _blank(dataset.shape(row.file_name))
    if plan.has_classes and not _is_unmasked(row):
        yield "classes.png", class_mask(*plan.labels(row))
    yield "cls", str(row.label).encode()
    # A loader that guesses types from the first samples cannot guess that of a null or of [].
    columns = row.model_dump(exclude_none=True, exclude=None if row.defects else {"defects"})
    yield "json", json.dumps(columns).encode()


@lru_cache(maxsize=16)
def _blank(shape: tuple[int, int]) -> bytes:
    return encode_png(np.zeros(shape, np.uint8))


def _card(patterns: dict[str, list[str]], has_classes: bool) -> str:
    images = ["png", "mask.png", *(["classes.png"] if has_classes else [])]
    features = [
        *({"name": name, "dtype": "image"} for name in images),
        {"name": "cls", "dtype": "int64"},
        {"name": "json", "struct": row_features()},
        *({"name": name, "dtype": "string"} for name in ("__key__", "__url__")),
    ]
    files = [
        {"split": "validation" if split == "val" else split, "path": paths}
        for split, paths in patterns.items()
    ]
    header = {
        "configs": [{"config_name": "default", "data_files": files}],
        "dataset_info": {"features": features},
    }
    return _CARD.format(header=yaml.safe_dump(header, sort_keys=False, default_flow_style=None))
