"""The dataset format. docs/dataset.md describes it."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from ..plumbing.files import check_relative

FORMAT = 2
IMPORTED = "imported"  # the recipe's `defects`, when another generator made them

MANIFEST = "dataset.json"
METADATA = "metadata.jsonl"
RECIPE = "recipe.yaml"
CARD = "README.md"
CHECKSUMS = "SHA256SUMS"
WORK = ".unfinished"  # exists only while a run is under way, or after one was stopped
PLAN = f"{WORK}/plan.json"

TRANSPLANT = "transplant"  # the kind of a defect that was made from an example
FIRST_OWNER = ord("a")  # the letter of a row's first defect

Split = Literal["train", "example", "synthetic", "test"]
Offset = Annotated[int, Field(ge=0, le=2**20)]
Length = Annotated[int, Field(ge=1, le=2**20)]
InnerPath = Annotated[str, AfterValidator(check_relative)]
Runs = Annotated[str, Field(pattern=r"^([a-z][1-9][0-9]{0,7})+$")]


def _one_folder(name: str) -> str:
    if "/" in name or name in ("", ".", ".."):
        raise ValueError(f"the category {name!r} points outside its folder")
    return name


CategoryName = Annotated[str, AfterValidator(_one_folder)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Window(Record):
    """A rectangle of an image, in its pixels."""

    x: Offset
    y: Offset
    width: Length
    height: Length

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)


class Crop(Window):
    """The window that is kept of every photo, once it is scaled to the frame's size."""

    frame_width: Length
    frame_height: Length

    @model_validator(mode="after")
    def _lies_in_its_frame(self) -> Self:
        if self.x + self.width > self.frame_width or self.y + self.height > self.frame_height:
            raise ValueError("the crop reaches out of its frame")
        if self.frame_width * self.frame_height > 1.2 * 4096**2:
            raise ValueError("the crop's frame is larger than any working size")
        return self

    @classmethod
    def whole(cls, frame: tuple[int, ...]) -> Self:
        height, width = frame[:2]
        return cls(x=0, y=0, width=width, height=height, frame_width=width, frame_height=height)

    @property
    def frame(self) -> tuple[int, int]:
        return self.frame_height, self.frame_width

    @property
    def margins(self) -> tuple[int, int, int, int]:
        """What is cut off to the left, to the right, above and below."""
        right, below = self.frame_width - self.width, self.frame_height - self.height
        return self.x, right - self.x, self.y, below - self.y

    @property
    def share(self) -> float:
        return self.width * self.height / (self.frame_width * self.frame_height)

    def at(self, frame: tuple[int, ...]) -> "Crop":
        """The same crop of a frame of another size, rounded inwards."""
        height, width = frame[:2]
        x, y = -(-self.x * width // self.frame_width), -(-self.y * height // self.frame_height)
        across = max((self.x + self.width) * width // self.frame_width - x, 1)
        down = max((self.y + self.height) * height // self.frame_height - y, 1)
        return Crop(x=x, y=y, width=across, height=down, frame_width=width, frame_height=height)


class Variation(Record):
    """The recipe's `variation`, with what was learnt from the masks."""

    turn: float = Field(6, ge=0, le=180)
    shift: float = Field(0.02, ge=0, le=64)  # of the image's side
    upside_down: bool = False
    mirrored: bool = False
    light: float = Field(0.2, ge=0, le=1)
    colour: float = Field(0.02, ge=0, le=1)
    blur: float = Field(0.8, ge=0, le=1000)  # pixels at the working size
    jpeg: int = Field(60, ge=1, le=100)
    photo_scale: float = Field(1, ge=0.1)  # the photo's pixels for each working pixel

    @property
    def turns_freely(self) -> bool:
        return self.turn > 20 or self.upside_down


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
    defect_class: str = ""  # its example's type, the recipe's `defect_class`, or else its kind
    example: InnerPath | None = None  # the row that a transplant was made from

    @model_validator(mode="before")
    @classmethod
    def _has_a_class(cls, values: Any) -> Any:
        return {"defect_class": values.get("kind")} | values if isinstance(values, dict) else values


class Row(Record):
    """One line of metadata.jsonl."""

    file_name: InnerPath
    category: CategoryName
    split: Split
    label: Literal[0, 1]
    mask_file_name: InnerPath | None = None
    object_mask: InnerPath | None = None
    source: InnerPath | None = None
    window: Window | None = None  # of a large source, when the image shows only this much of it
    cropped_away: float = Field(0, ge=0, le=1)  # the share of a test photo's marked pixels
    defect_type: str | None = None
    original: str | None = None
    original_sha256: str | None = None  # of a test or example photo's pixels at their full size
    scene: str | None = None  # of a training photo: the file name of the scene's first shot
    mask_proposed: bool = False  # whether an example's mask is a guess
    defects: list[DrawnDefect] = []
    # With several defects, whose each marked pixel is, in reading order: "a12b3" is 12 pixels of
    # the first defect and then 3 of the second.
    owners: Runs | None = None

    @model_validator(mode="after")
    def _owners_are_its_defects(self) -> Self:
        if self.owners and ord(max(self.owners)) - FIRST_OWNER >= len(self.defects):
            raise ValueError("`owners` names a defect that the row does not list")
        return self

    @property
    def paths(self) -> list[str]:
        named = (self.file_name, self.mask_file_name, self.object_mask, self.source)
        return [path for path in named if path]


class CategoryInfo(Record):
    size: int = Field(ge=32, le=4096)  # of the whole frame, before any crop
    native: bool = False  # whether smaller photos kept their own size
    enough_size: int | None = Field(None, ge=32)  # to see the smallest defect, if less than `size`
    crop: Crop | None = None
    variation: Variation = Variation()
    black_level: int = Field(0, ge=0, le=65535)
    white_level: int | None = Field(None, ge=255, le=65535)
    whole_frame: bool
    empty_masks: list[str] = []
    unusual_masks: list[str] = []
    repeated_tests: dict[str, str] = {}  # left out, each with the training photo that it repeats
    repeated_examples: dict[str, str] = {}  # test photos left out, each with its example
    dropped_examples: list[str] = []  # with no mask, and none that could be proposed
    withheld_tests: dict[str, str | None] = {}  # by their pixels' hash: what each repeats, if any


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
