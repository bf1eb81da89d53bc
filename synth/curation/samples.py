"""What browsing and pruning both know of a synthetic sample."""

from collections.abc import Iterable

from ..dataset.schema import Row


def kinds_of(row: Row) -> tuple[str, ...]:
    return tuple(sorted({defect.kind for defect in row.defects}))


def classes_of(row: Row) -> tuple[str, ...]:
    """An imported sample lists no defects, and may have no class."""
    names = {defect.defect_class for defect in row.defects} or {row.defect_type or ""}
    return tuple(sorted(names - {""}))


def files_of(rows: Iterable[Row]) -> set[str]:
    return {path for row in rows for path in row.paths}
