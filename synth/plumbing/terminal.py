"""What both commands share at the terminal: errors, notes, progress bars and tables."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from .errors import DefectsmithError
from .lazy import collect_less_garbage
from .progress import OnProgress, log

PATH = click.Path(path_type=Path)

category_option = click.option(
    "--category", "categories", metavar="NAME", multiple=True, help="Only this one. Repeatable."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on a Dask cluster that shares this storage."
)


class Commands(click.Group):
    """A command group that turns expected failures into one message and exit status 1."""

    def invoke(self, ctx: click.Context) -> Any:
        collect_less_garbage()
        # A name in another script must not crash a console that cannot show it.
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
        try:
            return super().invoke(ctx)
        except DefectsmithError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(
                f"{place}{error.strerror or error}. Fix that and run the same command again."
            ) from error


@contextmanager
def reporting() -> Iterator[OnProgress]:
    """Show notes on stderr, with progress bars when it is a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)

    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.levelno >= logging.WARNING:
                console.print(f"Warning: {record.getMessage()}", style="yellow")
            else:
                console.print(record.getMessage())

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    bars = Progress(*columns, console=console, transient=True)
    tasks: dict[str, TaskID] = {}

    def on_progress(label: str, done: int, total: int) -> None:
        if label not in tasks:
            tasks[label] = bars.add_task(label, total=total)
        bars.update(tasks[label], completed=done)
        if done == total:
            bars.remove_task(tasks.pop(label))

    notes = Notes()
    log.addHandler(notes)
    log.setLevel(logging.INFO)
    if console.is_terminal:
        bars.start()
    try:
        yield on_progress
    finally:
        log.removeHandler(notes)
        if console.is_terminal:
            bars.stop()


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000  # a pipe gets whole lines
    table = Table(box=None, pad_edge=False)
    cells = [[str(cell) for cell in row] for row in rows]
    for name, *column in zip(header, *cells, strict=True):
        # On a terminal, headings wrap so that figures need not.
        width = max(map(len, [*name.split(), *column])) if console.is_terminal else None
        table.add_column(name, overflow="fold", max_width=width)
    for row in cells:
        table.add_row(*row)
    console.print(table)
