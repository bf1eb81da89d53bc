"""A checksum that lies inside the file it covers: the file's SHA-256 with the checksum blank."""

import hashlib
import mmap
from pathlib import Path

_MARKER = "sha256:"
BLANK = _MARKER + "0" * 64


def seal(path: Path) -> None:
    """Fill in the blank checksum of a file that has just been written."""
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        start = content.find(BLANK.encode())
        content[start : start + len(BLANK)] = _digest(content, start).encode()


def holds(path: Path) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.find(_MARKER.encode())
        stated = content[start : start + len(BLANK)]
        return start >= 0 and _digest(content, start).encode() == stated


def _digest(content: mmap.mmap, start: int) -> str:
    with memoryview(content) as view:
        digest = hashlib.sha256(view[:start])
        digest.update(BLANK.encode())
        digest.update(view[start + len(BLANK) :])
    return _MARKER + digest.hexdigest()
