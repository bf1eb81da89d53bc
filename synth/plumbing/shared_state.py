"""Changing the interpreter's own state for a moment, from any thread."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

# Two changes that overlapped would restore each other's filters for good.
_WARNINGS_LOCK = threading.Lock()


@contextmanager
def warnings_ignored() -> Iterator[None]:
    with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore"):
        yield
