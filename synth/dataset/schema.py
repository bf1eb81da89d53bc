"""The dataset format. docs/dataset.md describes it."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from ..plumbing.files import check_relative

FORMAT = 2

MANIFEST = "dataset.json"
METADATA = "metadata.jsonl"
RECIPE = "recipe.yaml"
CARD = "README.md"
CHECKSUMS = "SHA256SUMS"
WORK = ".unfinished"  # exists only while a run is under way, or after one was stopped
PLAN = f"{WORK}/plan.json"

Split = Literal["train", "synthetic", "test"]
InnerPath = Annotated[str, AfterValidator(check_relative)]


def _one_folder(name: str) -> str:
    if "/" in name or name in ("", ".", ".."):
        raise ValueError(f"the category {name!r} points outside its folder")
    return name


CategoryName = Annotated[str, AfterValidator(_one_folder)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class DrawnDefect(Record):
    """The parameters drawn for one defect. Lengths are pixels at the working size."""

    kind: str
    shape: str
    content: str
    effect: str
    amount: float
    blend: str
    opacity: float
    x: int
    y: int
    width: float
    height: float
    angle: float


class Row(Record):
    """One line of metadata.jsonl."""

    file_name: InnerPath
    category: CategoryName
    split: Split
    label: Literal[0, 1]
    mask_file_name: InnerPath | None = None
    object_mask: InnerPath | None = None
    source: InnerPath | None = None
    defect_type: str | None = None
    original: str | None = None
    original_sha256: str | None = None  # of a test photo's pixels at their full size
    scene: str | None = None  # of a training photo: the file name of the scene's first shot
    defects: list[DrawnDefect] = []

    @property
    def paths(self) -> list[str]:
        named = (self.file_name, self.mask_file_name, self.object_mask, self.source)
        return [path for path in named if path]


class CategoryInfo(Record):
    size: int = Field(ge=32, le=4096)
    black_level: int = Field(0, ge=0, le=65535)
    white_level: int | None = Field(None, ge=255, le=65535)
    whole_frame: bool
    empty_masks: list[str] = []
    unusual_masks: list[str] = []
    repeated_tests: dict[str, str] = {}  # left out, each with the training photo that it repeats


class Manifest(Record):
    """dataset.json."""

    format: Literal["defectsmith-dataset"] = "defectsmith-dataset"
    format_version: int = FORMAT
    plan: str  # a hash of the recipe, the source pixels and the generator
    categories: dict[CategoryName, CategoryInfo] = Field(min_length=1)


def is_dataset(folder: Path) -> bool:
    """Whether this folder is one of ours, finished or not."""
    if (folder / PLAN).is_file():
        return True
    if not (folder / MANIFEST).is_file():
        return False
    with (folder / MANIFEST).open("rb") as file:
        return b'"defectsmith-dataset"' in file.read(200)


def is_in_a_dataset(folder: Path) -> bool:
    return any(map(is_dataset, [folder, *folder.resolve().parents]))
