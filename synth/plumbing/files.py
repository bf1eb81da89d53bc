"""Listing, hashing and safely writing files."""

import hashlib
import os
import re
import shutil
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from .errors import DefectsmithError

_LOCK = "lock"
_LITTER = {"thumbs.db", "desktop.ini", ".ds_store", "__macosx", "@eadir", ".ipynb_checkpoints"}
_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f\u2028\u2029<>:"/\\|?*]|^\.|[. ]$')
# Windows takes these for devices, whatever follows a dot.
_DEVICE = re.compile(
    r"(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|\Z)", re.IGNORECASE
)
# Empty, rooted, on a drive, or with a backslash, a NUL or "..". pathlib is too slow for every row.
_LEAVES = re.compile(r"\A(\Z|/|.:)|[\\\0]|(\A|/)\.\.(/|\Z)", re.DOTALL)


def is_litter(name: str) -> bool:
    """Whether an operating system or a viewer left this file or folder behind."""
    return name.lower() in _LITTER or name.startswith("._")


def entries(folder: Path) -> list[Path]:
    """A folder's contents, in the same order on every file system."""
    return sorted(folder.iterdir(), key=lambda path: unicodedata.normalize("NFC", path.name))


def walk(
    folder: Path, leave_out: Callable[[Path], bool], _above: frozenset[Path] = frozenset()
) -> Iterator[Path]:
    """Every file below a folder, following links but never in a loop."""
    here = folder.resolve()
    if here in _above:
        return
    for path in entries(folder):
        if not path.is_dir():
            yield path
        elif not leave_out(path):
            yield from walk(path, leave_out, _above | {here})


def printable(name: str) -> str:
    """A name with one spelling on every system, and no undecodable bytes."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def folder_name(name: str) -> str:
    """A name that every file system accepts."""
    short = name.encode()[:200].decode(errors="ignore")
    return _UNSAFE.sub("_", f"_{short}" if _DEVICE.match(short) else short)


def check_relative(name: str) -> str:
    """Refuse a path that could leave its folder on any system."""
    if _LEAVES.search(name):
        raise ValueError(f"the path {name!r} points outside its folder")
    return name


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a file to write instead, so that a reader never finds half of this one."""
    if path.is_dir():
        raise DefectsmithError(f"{path} is a folder. Give the name of a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def move_files(paths: Iterable[Path], source: Path, target: Path) -> None:
    """To the same places below `target`, in order. Folders that this empties go too."""
    for name in (path.relative_to(source) for path in paths):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)
        with suppress(OSError):
            for folder in name.parents[:-1]:
                (source / folder).rmdir()


@contextmanager
def sole_writer(folder: Path, lock_name: str) -> Iterator[None]:
    """Hold a lock file inside the folder, or refuse if another run does."""
    try:
        lock = FileLock(folder / lock_name).acquire(timeout=0)
    except Timeout as error:
        raise DefectsmithError(
            f"Another run is writing to {folder}. Wait for it to end."
        ) from error
    with lock:
        yield


@contextmanager
def work_folder(work: Path, is_needed: Callable[[], bool]) -> Iterator[None]:
    """Lock a folder's parent, and delete the folder afterwards unless a later run needs it."""
    work.mkdir(parents=True, exist_ok=True)
    is_emptied = False
    try:
        with sole_writer(work.parent, f"{work.name}/{_LOCK}"):
            try:
                yield
            finally:
                if is_emptied := not is_needed():
                    _empty(work)
    finally:
        if is_emptied:  # only now, since Windows cannot delete a file that is open
            with suppress(OSError):
                (work / _LOCK).unlink(missing_ok=True)
                work.rmdir()


def _empty(work: Path) -> None:
    for path in entries(work):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        elif path.name != _LOCK:
            path.unlink()
