"""Choosing, claiming and resuming a run's folder, so that nobody's files are lost."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from synth.dataset.reader import Dataset
from synth.plumbing.errors import DefectsmithError
from synth.plumbing.files import is_litter, move_files, sole_writer

from ..results.records import REPORT, RESULTS, SCORES, Run, read_run, write_run

_LOCK = ".lock"
_REPLACEMENT = ".replacement"


def default_folder(dataset: Dataset, fresh: Run) -> Path:
    """The first of runs/NAME, runs/NAME-2, ... that is free or holds this same run."""
    for number in count(1):
        folder = Path("runs", dataset.root.name + (f"-{number}" if number > 1 else ""))
        try:
            if not folder.exists() or not fresh.changes_from(read_run(folder)):
                break
        except DefectsmithError:
            continue
    return folder


@contextmanager
def claim(
    folder: Path, dataset: Dataset, fresh: Run, overwrite: bool
) -> Iterator[tuple[Path, Run]]:
    """Yield where to write, and the record so far. A run is replaced only by a finished one."""
    if folder.resolve().is_relative_to(dataset.root):
        raise DefectsmithError(f"{folder} is inside the dataset. Choose another --out.")
    is_free = not folder.exists() or (
        folder.is_dir() and all(p.name == _LOCK or is_litter(p.name) for p in folder.iterdir())
    )
    if not is_free:
        try:
            read_run(folder)
        except DefectsmithError as error:
            raise DefectsmithError(
                f"{folder} exists and is not a run. Choose another --out."
            ) from error
    folder.mkdir(parents=True, exist_ok=True)
    with sole_writer(folder, _LOCK):
        earlier = read_run(folder) if (folder / RESULTS).exists() else fresh
        if not (overwrite and earlier.results):
            _refuse_other(folder, earlier, fresh)
            yield folder, _resumed(folder, fresh)
            return
        replacement = folder / _REPLACEMENT
        if replacement.is_symlink():
            replacement.unlink()
        yield replacement, _resumed(replacement, fresh)
        _replace(folder, earlier, replacement)


def _refuse_other(folder: Path, earlier: Run, fresh: Run) -> None:
    changed = fresh.changes_from(earlier)
    if changed and earlier.results:
        raise DefectsmithError(
            f"{folder} holds a run with other {' and '.join(changed)}. "
            "Replace it with --overwrite, or choose another --out."
        )


def _resumed(folder: Path, fresh: Run) -> Run:
    if (folder / RESULTS).exists() and not fresh.changes_from(earlier := read_run(folder)):
        fresh = fresh.continuing(earlier)
    write_run(folder, fresh)
    return fresh


def _replace(folder: Path, earlier: Run, replacement: Path) -> None:
    old, new = (
        {name for result in run.results for name in (result.model, result.details)}
        for run in (earlier, read_run(replacement))
    )
    names = [*sorted(new), SCORES, REPORT, RESULTS]
    move_files([replacement / name for name in names], replacement, folder)
    for path in (folder / name for name in old - new):
        if path.resolve().is_relative_to(folder.resolve()):
            path.unlink(missing_ok=True)
    shutil.rmtree(replacement)
