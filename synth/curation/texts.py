"""A pruned dataset's texts. They are edited, not made anew, so that they keep their format."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from ..dataset.reader import Dataset
from ..dataset.schema import CARD, MANIFEST, METADATA, RECIPE, Row
from ..generation.card import card
from ..recipe.schema import Credit

REMOVED = "pruned.txt"

_RECIPE_NOTE = f"# Pruned, so this recipe alone does not reproduce the dataset. See {REMOVED}.\n"
_CARD_NOTE = """
**Pruned**, so `recipe.yaml` alone does not reproduce it. `synth prune` removed {synthetic:,} of the
synthetic images and {real:,} of the real ones from the dataset with the fingerprint
`{fingerprint}`. `{removed}` lists them.
"""


def removed_earlier(dataset: Dataset) -> list[str]:
    listed = dataset.unchanged_bytes(REMOVED) if REMOVED in dataset.checksums else b""
    return [line.decode(errors="replace") for line in listed.splitlines()]


def rewritten(
    dataset: Dataset, kept: Sequence[Row], removed: Sequence[str], plan: str
) -> dict[str, bytes]:
    # With its old plan, `synth generate` would take the result for the whole dataset.
    manifest = json.loads(dataset.unchanged_bytes(MANIFEST)) | {"plan": plan}
    note = _RECIPE_NOTE.encode()
    texts = {
        MANIFEST: f"{json.dumps(manifest, indent=2, ensure_ascii=False)}\n".encode(),
        METADATA: b"".join(line + b"\n" for line in _metadata(dataset, kept)),
        RECIPE: note + dataset.unchanged_bytes(RECIPE).removeprefix(note),
        REMOVED: "".join(f"{name}\n" for name in removed).encode(),
    }
    if CARD in dataset.checksums:
        texts[CARD] = _card(dataset, kept).encode()
    return texts


def _metadata(dataset: Dataset, kept: Sequence[Row]) -> Iterator[bytes]:
    """Each kept row as it was written, unless its scene has lost its first shot."""
    names, first_shots = {row.file_name for row in kept}, dict[str, str]()
    lines = dataset.unchanged_bytes(METADATA).splitlines()
    for row, line in zip(dataset.rows, lines, strict=True):
        if row.file_name not in names:
            continue
        if row.scene and row.scene not in names:
            scene = first_shots.setdefault(row.scene, row.file_name)
            line = json.dumps(json.loads(line) | {"scene": scene}, separators=(",", ":")).encode()
        yield line


def _card(dataset: Dataset, kept: Sequence[Row]) -> str:
    text = dataset.unchanged_bytes(CARD).decode(errors="replace")
    # The lines that hold counts are those in which fresh cards for the two sets of rows differ.
    before, after = (_fresh_card(dataset, rows) for rows in (dataset.rows, kept))
    changes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    for change, start, end, new_start, new_end in changes:
        if change in ("replace", "delete"):
            text = text.replace("".join(before[start:end]), "".join(after[new_start:new_end]), 1)
    old, new = (Counter(row.split == "synthetic" for row in rows) for rows in (dataset.rows, kept))
    note = _CARD_NOTE.format(
        synthetic=old[True] - new[True],
        real=old[False] - new[False],
        fingerprint=dataset.fingerprint,
        removed=REMOVED,
    )
    return re.sub(r"(?m)^# .*\n|\Z", lambda title: title[0] + note, text, count=1)


def _fresh_card(dataset: Dataset, rows: Sequence[Row]) -> list[str]:
    counts = Counter[tuple[str, str, int]]((row.category, row.split, row.label) for row in rows)
    kinds = Counter(defect.kind for row in rows for defect in row.defects)
    return card(dataset.manifest, counts, kinds, Credit()).splitlines(keepends=True)
