"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from synth.plumbing.files import printable, write_whole


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def inert(cell: object) -> object:
        """A spreadsheet would run text that starts like a formula."""
        if not isinstance(cell, str):
            return cell
        return "'" * cell.lstrip().startswith(("=", "+", "-", "@")) + printable(cell)

    text = io.StringIO()
    csv.writer(text).writerows([header, *(map(inert, row) for row in rows)])
    write_whole(path, text.getvalue())
