"""Filling in the page templates. Every value is escaped."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from synth.plumbing.errors import DefectsmithError
from synth.plumbing.files import write_whole

from ..results import wording
from ..results.comparing import Comparison
from ..results.records import REPORT
from ..results.summary import Entry, Summary
from ..results.wording import percent
from . import charts

_SIGNATURE = b'<meta name="generator" content="defectsmith">'


def write_report(summary: Summary) -> None:
    page = _render(
        "report.html", summary=summary, charts=charts, coverage=_coverage, strays=_strays
    )
    write_whole(summary.folder / REPORT, page)


def write_comparison(comparisons: Sequence[Comparison], path: Path) -> None:
    if path.is_file() and (path.name == REPORT or _SIGNATURE not in path.read_bytes()):
        raise DefectsmithError(f"{path} exists and is not a comparison. Choose another --out.")
    write_whole(path, _render("comparison.html", comparisons=comparisons))


def _strays(entries: Sequence[Entry]) -> dict[str, list[str]]:
    """Each photo that was set aside, under the last method's heat map."""
    details = [own for entry in entries for own in entry.details]
    return {name: pictures for own in details for name, pictures in own.stray_pictures.items()}


def _coverage(entry: Entry) -> list[list[str]]:
    """Each real defect type, the worst detected first."""
    rows = []
    for name in entry.results[0].auroc_by_defect_type:
        caught = [
            image.score > result.threshold
            for result, details in zip(entry.results, entry.details, strict=True)
            for image in details.test
            if image.defect_type == name
        ]
        rows.append(
            [
                name,
                str(len(caught) // len(entry.results)),
                percent(fmean(result.auroc_by_defect_type[name] for result in entry.results)),
                f"{fmean(caught):.0%}",
            ]
        )
    return sorted(rows, key=lambda row: float(row[2]))


def _render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(wording=wording, **values)
