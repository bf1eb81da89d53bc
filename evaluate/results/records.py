"""A run folder's records. docs/evaluation.md describes the files."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from synth.dataset.reader import parse
from synth.dataset.schema import InnerPath
from synth.plumbing.errors import DefectsmithError
from synth.plumbing.files import write_whole

from ..options import METHODS, Backbone, Method
from ..settings import Settings
from .tables import write_csv

RESULTS = "results.json"
SCORES = "scores.csv"
REPORT = "report.html"


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Metrics(Record):
    """How one model did on the real test images. Shares lie in 0–1, or are None."""

    image_auroc: float | None
    pixel_auroc: float | None
    pixel_ap: float | None = None
    aupro: float | None
    auroc_by_defect_type: dict[str, float]
    threshold: float
    held_out: int
    false_reject_bound: float
    good_rejected: float | None
    defects_caught: float | None
    caught_at_equal_rejects: float | None = None  # where the test photos' false rejects are the aim


class _Names(Record):
    category: str
    method: Method
    seed: int


class Result(Metrics, _Names):
    """One method on one category with one seed."""

    control: Metrics | None = None  # the same method without the synthetic defects
    synthetic_auroc: float | None  # held-out good images against their synthetic twins
    strays: list[str] = []
    model: InnerPath
    details: InnerPath
    settings: Settings | None = None
    mix_aurocs: dict[str, float] = {}  # on synthetic defects, of each mix that `patch` tried
    seconds: float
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
    seconds: float


class Details(Record):
    test: list[ScoredImage]
    control_scores: list[float] = []  # in the order of `test`
    held_out_scores: list[float]
    stray_pictures: dict[str, list[str]] = {}  # by name: the photo and its heat map
    evidence: Evidence | None


class Setup(Record):
    """What must match for two results to share a run folder."""

    dataset: str  # its fingerprint
    backbone: Backbone
    weights: str  # their SHA-256
    steps: int | None
    false_reject: float
    keep: tuple[str, ...] = ()
    test_photos: Literal["dataset", "private"] = "dataset"
    versions: dict[str, str]


class PrivateTest(Record):
    """One category's test photos from outside the dataset."""

    folder: str  # its name alone
    fingerprint: str  # of the photos' names, labels, pixels and masks
    good: int
    defective: int
    left_out: dict[str, str]  # each with the training photo or the example that it repeats
    unused_imports: int  # imported images that were made from these photos


class Run(Record):
    format: Literal["defectsmith-run"] = "defectsmith-run"
    format_version: Literal[1] = 1
    setup: Setup
    recipe: dict[str, Any]
    test_sets: dict[str, str]  # by category: a hash of its test images' names and labels
    private_tests: dict[str, PrivateTest] = {}  # by category
    untraced: dict[str, int] = {}  # by category: imported images that come from no known photo
    results: list[Result] = []

    def changes_from(self, earlier: "Run") -> list[str]:
        """What keeps the two from sharing a folder."""
        changed = [key for key, value in earlier.setup if value != getattr(self.setup, key)]
        for category, own in self.private_tests.items():
            if earlier.private_tests.get(category, own).fingerprint != own.fingerprint:
                changed.append("test_photos")
        return list(dict.fromkeys(key.replace("test_photos", "test photos") for key in changed))

    def continuing(self, earlier: "Run") -> "Run":
        """With all that an earlier run knows of other categories, and its results."""
        keys = "test_sets", "private_tests", "untraced"
        joined = {key: getattr(earlier, key) | getattr(self, key) for key in keys}
        return self.model_copy(update=joined | {"results": earlier.results})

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
