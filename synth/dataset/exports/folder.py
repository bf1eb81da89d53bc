"""An export's folder, which never holds half an export or loses a user's file."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...plumbing.errors import DefectsmithError
from ...plumbing.files import entries, is_litter, work_folder, write_whole

WORK = ".unfinished-export"  # exists only while an export is under way, or after one was killed
MOVING = f"{WORK}/moving"  # the names of the finished files, while they are moved into place


@contextmanager
def drafting(out: Path) -> Iterator[Path]:
    """Yield a folder to write in, whose contents then move to `out`."""
    _require_room(out)
    with work_folder(out / WORK, is_needed=(out / MOVING).exists):
        _require_room(out)  # another export may have ended meanwhile
        draft = _fresh_draft(out)
        yield draft
        write_whole(out / MOVING, "\n".join(item.name for item in entries(draft)))
        for item in entries(draft):
            item.rename(out / item.name)
        (out / MOVING).unlink()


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
