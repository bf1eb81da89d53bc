"""Recognising what defectsmith wrote, so that its defects are never taken for users' photos."""

import re
from pathlib import Path

from ..dataset.schema import is_dataset

PROPOSED = ".proposed"  # ends the name of a preview's folder of masks

_EXPORTED = re.compile(r"\d{7}_.+\.png")
_UNPACKED_SHARD = re.compile(r"((train|example|synthetic|test)-\d{7})\.((\w+\.)?png|json)")
_TABLES = ("predictions.csv", "regions.csv", "scores.csv", "results.json")


def is_own_folder(folder: Path) -> bool:
    return folder.suffix == PROPOSED or is_dataset(folder) or holds_synthetic_defects(folder)


def holds_synthetic_defects(folder: Path) -> bool:
    """Whether this is an export with `images/`, or a dataset's synthetic half."""
    if folder.name == "synthetic":
        return is_dataset(folder.parent)
    # The names give it away: an export that was stopped has its images and nothing else.
    exported = [folder / "images" / split for split in ("train", "val")]
    if not exported[0].is_dir():
        return False
    names = [path.name for split in exported for path in split.glob("[!.]*.png")]
    return min(names, default="").startswith("0000000_") and all(map(_EXPORTED.fullmatch, names))


def is_own_file(path: Path) -> bool:
    """Whether this is a preview, a heat map, a table of scores or part of a WebDataset export."""
    if member := _UNPACKED_SHARD.fullmatch(path.name):
        return member[2] == "synthetic" or path.with_name(f"{member[1]}.cls").exists()
    return path.name in _TABLES or path.name.endswith((".preview.png", ".heat.jpg"))
