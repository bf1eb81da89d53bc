"""The texts that travel with a dataset: its card and its resolved recipe."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import yaml

from ..dataset.features import folder_features
from ..dataset.schema import FORMAT, Manifest
from ..recipe.schema import Credit, Recipe

_CARD = """\
---
task_categories: [image-classification, image-segmentation]
tags: [anomaly-detection, synthetic, defectsmith]
configs:
  - config_name: default
    data_files:
      - split: train
        path: [metadata.jsonl, "**/*.png"]
    features:
{features}---

# Synthetic defects

Good parts, synthetic defects pasted onto them with exact masks, and any real test images.
Made by defectsmith, in dataset format {format}. `recipe.yaml` holds every setting.

| Category | Good | Synthetic | Real good | Real defective | Working size | Defects lie on |
|---|---|---|---|---|---|---|
{table}

Kinds of defect: {kinds}.
{examples}
## Source and licence

Every image here contains the source photos' pixels, so the source's licence applies.

- Credit: {text}
- Licence: {licence}
- From: {url}

## Check and load it

```sh
sha256sum -c --quiet SHA256SUMS   # or: synth verify .
```

`metadata.jsonl` has a row for each image. Its `split` is `train` (good), `synthetic` or `test`
(real). Hugging Face `datasets` puts all rows in one table, so filter on `split` before training:

```python
from datasets import load_dataset

rows = load_dataset("path/to/this/folder", split="train")
synthetic = rows.filter(lambda split: split == "synthetic", input_columns="split")
```

Each category's folder follows MVTec AD's layout, for anomalib and other tools.
`synth export` writes COCO, YOLO, class masks or WebDataset shards, with a validation split.
"""

_EXAMPLES = """
Real defects in `examples/` have the split `example`: {counts}. Defects of the kind `transplant`
were made from them, so train on them and never test on them. Where `mask_proposed` is true, the
mask is a guess.
"""


def card(
    manifest: Manifest, counts: Counter[tuple[str, str, int]], kinds: Counter[str], credit: Credit
) -> str:
    """`counts` are images by category, split and label; `kinds` are defects by kind."""
    groups = [("train", 0), ("synthetic", 1), ("test", 0), ("test", 1)]
    table = [
        f"| {_as_text(name)} | {' | '.join(str(counts[name, *group]) for group in groups)} "
        f"| {info.size} | {'the whole frame' if info.whole_frame else 'the part'} |"
        for name, info in manifest.categories.items()
    ]
    examples = [
        f"{count} of {_as_text(name)}"
        for name in manifest.categories
        if (count := counts[name, "example", 1])
    ]
    features = yaml.safe_dump(folder_features(), sort_keys=False, default_flow_style=None)
    return _CARD.format(
        features=textwrap.indent(features, " " * 6),
        examples=_EXAMPLES.format(counts=", ".join(examples)) if examples else "",
        format=FORMAT,
        table="\n".join(table),
        kinds=", ".join(f"{_as_text(kind)} ({count})" for kind, count in sorted(kinds.items()))
        or "not recorded",
        **{key: _as_text(value or "not stated in the recipe") for key, value in credit},
    )


def resolved_recipe(recipe: Recipe, categories: Sequence[str]) -> str:
    """Every setting that was used, with no path of the machine that used it."""
    plain = _plain(recipe.model_dump(exclude_none=True, exclude={"source", "categories"}))
    own = {name: _plain(recipe.settings_for(name).model_dump()) for name in categories}
    plain["categories"] = {name: _overrides(own[name], plain) for name in categories}
    return yaml.safe_dump(plain, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _overrides(own: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
    changed = {}
    for key, value in own.items():
        if isinstance(value, dict):
            if inner := _overrides(value, shared.get(key, {})):
                changed[key] = inner
        elif value != shared.get(key):
            changed[key] = value
    return changed


def _plain(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _plain(item, name) for name, item in value.items()}
    if isinstance(value, tuple | list):
        items = [_plain(item, key) for item in value]
        return [
            {k: v for k, v in i.items() if v is not None} if key == "effects" else i for i in items
        ]
    if isinstance(value, PurePath):
        is_local = value.is_absolute() or key in ("textures", "folder", "file", "examples")
        if key == "examples" and value.name.isdecimal():
            return f"./{value.name}"  # or it would be read as a count
        return value.name if is_local else value.as_posix()
    return value


def _as_text(text: str) -> str:
    """Keeps users' words from being read as Markdown or HTML."""
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(text.split()))
