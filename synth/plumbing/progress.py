"""How library code reports without printing: a progress callback and a logger."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

OnProgress = Callable[[str, int, int], None]  # label, done, total

log = logging.getLogger("defectsmith")


def silent(label: str, done: int, total: int) -> None:
    """Ignore progress."""


def track(items: Iterable[T], label: str, total: int, on_progress: OnProgress) -> Iterator[T]:
    for done, item in enumerate(items, 1):
        yield item
        on_progress(label, done, total)
