"""Changing the interpreter's own state for a moment, from any thread.

Each change holds a lock, because two that overlap would restore each other's state for good.
"""

import gc
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_WARNINGS_LOCK = threading.Lock()
_COLLECTOR_LOCK = threading.Lock()


@contextmanager
def warnings_ignored() -> Iterator[None]:
    with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore"):
        yield


@contextmanager
def collector_paused() -> Iterator[None]:
    """For a job's calls that parse Python source, as importing Hugging Face's client does.

    On Python 3.11, a collection in the middle of one thread's parse lets another thread's parse
    break it with a SystemError (CPython issue 106905).
    """
    with _COLLECTOR_LOCK:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_enabled:
                gc.enable()
