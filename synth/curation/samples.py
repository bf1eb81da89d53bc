"""What browsing and pruning both know of a synthetic sample."""

from collections.abc import Iterable

from ..dataset.schema import Row


def kinds_of(row: Row) -> tuple[str, ...]:
    return tuple(sorted({defect.kind for defect in row.defects}))


def files_of(rows: Iterable[Row]) -> set[str]:
    return {path for row in rows for path in row.paths}
