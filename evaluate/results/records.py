"""A run folder's records. docs/evaluation.md describes the files."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from synth.dataset.reader import parse
from synth.dataset.schema import InnerPath
from synth.plumbing.errors import DefectsmithError
from synth.plumbing.files import printable, write_whole

from ..options import METHODS, Backbone, Method

RESULTS = "results.json"
SCORES = "scores.csv"
REPORT = "report.html"


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Result(Record):
    """One method on one category with one seed. Metrics lie in 0–1, or are None."""

    category: str
    method: Method
    seed: int
    image_auroc: float | None
    pixel_auroc: float | None
    aupro: float | None
    seconds: float
    model: InnerPath
    details: InnerPath
    auroc_by_defect_type: dict[str, float]
    synthetic_auroc: float | None  # held-out good images against their synthetic twins
    threshold: float
    held_out: int
    false_reject_bound: float
    good_rejected: float | None
    defects_caught: float | None
    steps: int
    device: str
    peak_memory_mb: int | None


class ScoredImage(Record):
    file: str
    label: Literal[0, 1]
    defect_type: str | None
    score: float


class Example(Record):
    """A test image for the report, with its pictures as base64 JPEGs."""

    role: str
    image: ScoredImage
    pictures: list[str]


class Evidence(Record):
    """What the report shows beyond scores."""

    examples: list[Example]
    points: list[tuple[float, float, str]]  # t-SNE x, y and group
    nearest_kinds: dict[str, list[tuple[str, float]]]  # by real defect type, with shares
    seconds: float


class Details(Record):
    test: list[ScoredImage]
    held_out_scores: list[float]
    evidence: Evidence | None


class Setup(Record):
    """What must match for two results to share a run folder."""

    dataset: str  # its fingerprint
    backbone: Backbone
    weights: str  # their SHA-256
    steps: int | None
    false_reject: float
    versions: dict[str, str]


class Run(Record):
    format: Literal["defectsmith-run"] = "defectsmith-run"
    format_version: Literal[1] = 1
    setup: Setup
    recipe: dict[str, Any]
    test_sets: dict[str, str]  # by category: a hash of its test images' names and labels
    results: list[Result] = []

    def with_result(self, result: Result) -> "Run":
        def order(item: Result) -> tuple[str, int, int]:
            return item.category, METHODS.index(item.method), item.seed

        results = [item for item in self.results if order(item) != order(result)] + [result]
        return self.model_copy(update={"results": sorted(results, key=order)})


def read_run(folder: Path) -> Run:
    if not (folder / RESULTS).is_file():
        raise DefectsmithError(
            f"{folder} has no {RESULTS}. Name a folder that `evaluate run` wrote."
        )
    return parse(Run, (folder / RESULTS).read_bytes(), str(folder / RESULTS))


def write_run(folder: Path, run: Run) -> None:
    write_whole(folder / RESULTS, run.model_dump_json(indent=2))


def read_details(folder: Path, result: Result) -> Details:
    path = folder / result.details
    if not path.resolve().is_relative_to(folder.resolve()):
        raise DefectsmithError(f"{path} points outside its run folder.")
    return parse(Details, path.read_bytes(), str(path))


def write_scores(folder: Path, run: Run) -> None:
    rows = (
        (result.category, result.method, result.seed, image.file, image.label, image.score)
        for result in run.results
        for image in read_details(folder, result).test
    )
    write_csv(folder / SCORES, ["category", "method", "seed", "file", "label", "score"], rows)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def inert(cell: object) -> object:
        """A spreadsheet would run text that starts like a formula."""
        if not isinstance(cell, str):
            return cell
        return "'" * cell.lstrip().startswith(("=", "+", "-", "@")) + printable(cell)

    text = io.StringIO()
    csv.writer(text).writerows([header, *(map(inert, row) for row in rows)])
    write_whole(path, text.getvalue())
