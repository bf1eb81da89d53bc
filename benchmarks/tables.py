"""Markdown tables of percentages, with a row for each part."""

from collections.abc import Iterable
from statistics import fmean

import click

from synth_eval.results.wording import percent

Figures = dict[str, float | None]


def mean(rows: list[Figures]) -> Figures:
    known = {name: [row[name] for row in rows if row[name] is not None] for name in rows[0]}
    return {name: fmean(values) if values else None for name, values in known.items()}


def print_parts(parts: Iterable[tuple[str, Figures]]) -> None:
    """Each row as soon as it is measured, and then their mean."""
    rows: list[Figures] = []
    for name, figures in parts:
        if not rows:
            _line("Part", *figures)
            _line(*["---"] * (len(figures) + 1))
        rows.append(figures)
        _line(name, *map(percent, figures.values()))
    _line("Mean", *map(percent, mean(rows).values()))


def _line(*cells: str) -> None:
    click.echo(f"| {' | '.join(cells)} |")
