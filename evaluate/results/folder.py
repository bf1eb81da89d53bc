"""Choosing, claiming and resuming a run's folder, so that nobody's files are lost."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from synth.dataset.reader import Dataset
from synth.plumbing.errors import DefectsmithError
from synth.plumbing.files import is_litter, sole_writer

from .records import REPORT, RESULTS, SCORES, Run, Setup, read_run, write_run

_LOCK = ".lock"


def default_folder(dataset: Dataset, setup: Setup) -> Path:
    """The first of runs/NAME, runs/NAME-2, ... that is free or holds this same run."""
    for number in count(1):
        folder = Path("runs", dataset.root.name + (f"-{number}" if number > 1 else ""))
        try:
            if not folder.exists() or read_run(folder).setup == setup:
                break
        except DefectsmithError:
            continue
    return folder


@contextmanager
def claim(folder: Path, dataset: Dataset) -> Iterator[None]:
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
        yield


def resume(folder: Path, fresh: Run, overwrite: bool) -> Run:
    if (folder / RESULTS).exists():
        earlier = read_run(folder)
        changed = [key for key, value in earlier.setup if value != getattr(fresh.setup, key)]
        if not overwrite and not changed:
            return earlier
        if not overwrite and earlier.results:
            raise DefectsmithError(
                f"{folder} holds a run with other {' and '.join(changed)}. "
                "Replace it with --overwrite, or choose another --out."
            )
        names = [name for result in earlier.results for name in (result.model, result.details)]
        for path in (folder / name for name in [*names, SCORES, REPORT]):
            if path.resolve().is_relative_to(folder.resolve()):
                path.unlink(missing_ok=True)
    write_run(folder, fresh)
    return fresh
