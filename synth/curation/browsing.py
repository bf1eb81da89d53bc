"""`synth browse`: one offline page that shows a dataset's own image files."""

import os
import shlex
from collections import defaultdict
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..dataset.labels import classes_of
from ..dataset.reader import Dataset, open_incomplete
from ..dataset.schema import is_in_a_dataset
from ..plumbing.errors import DefectsmithError
from ..plumbing.files import printable, write_whole
from .samples import kinds_of

_SIGNATURE = b'<meta name="generator" content="defectsmith browse">'


def browse(dataset_dir: str | Path, out: str | Path | None = None) -> Path:
    """Write the page, by default beside the dataset, and return its path."""
    dataset, files = open_incomplete(dataset_dir)
    root = dataset.root.resolve()
    page = Path(out).expanduser().resolve() if out else root.with_name(f"{root.name}.html")
    _require_room(page)
    data = _samples(dataset, set(files.missing)) | {
        "folder": _address(root, page.parent),
        "fingerprint": dataset.fingerprint,
        # The page adds only the list's name, so no text from the dataset reaches a shell.
        "command": shlex.join(["synth", "prune", str(root), "--out", str(_free_name(root))]),
    }
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    template = environment.get_template("page.html")
    write_whole(page, template.render(name=printable(root.name), data=data))
    return page


def _require_room(page: Path) -> None:
    if is_in_a_dataset(page.parent):
        raise DefectsmithError(f"{page} would be an extra file in a dataset. Choose another --out.")
    if page.is_file():
        with page.open("rb") as file:
            if _SIGNATURE not in file.read(500):
                raise DefectsmithError(
                    f"{page} exists and `synth browse` did not write it. Choose another --out."
                )


def _samples(dataset: Dataset, missing: set[str]) -> dict[str, Any]:
    """A deleted sample is null, so that the others keep the numbers that saved marks go by."""
    # What many samples share is written once, and they refer to it by number.
    labels: dict[tuple, int] = defaultdict(count().__next__)
    sources: dict[str | None, int] = defaultdict(count().__next__)
    samples = [
        (
            row.file_name,
            row.mask_file_name,
            labels[(row.category,), classes_of(row), kinds_of(row)],
            sources[None if row.source in missing else row.source],
            row.window and (row.window.x, row.window.y, row.window.width, row.window.height),
        )
        if missing.isdisjoint([row.file_name, row.mask_file_name])
        else None
        for row in dataset.rows
        if row.split == "synthetic"
    ]
    return {"samples": samples, "labels": list(labels), "sources": list(sources)}


def _address(root: Path, home: Path) -> str:
    """The dataset's URL as seen from the page's folder. Between drives it cannot be relative."""
    if root.drive != home.drive:
        return f"{root.as_uri()}/"
    return f"{quote(os.fsencode(Path(os.path.relpath(root, home)).as_posix()))}/"


def _free_name(root: Path) -> Path:
    names = (f"{root.name}-pruned" + (f"-{n}" if n > 1 else "") for n in count(1))
    return next(path for path in map(root.with_name, names) if not path.exists())
