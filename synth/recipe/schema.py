"""Every key that a recipe may hold. docs/recipes.md is the reference."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    field_validator,
    model_validator,
)

from .kinds import Defect
from .values import Box, Examples, Folders, Section, Size, WholeSpan, as_list, within

FORMAT = 2
MAX_COUNT = 1_000_000


class MaskSettings(Section):
    """How the part is told from its background."""

    method: Literal["auto", "otsu", "threshold", "full", "region", "folder", "file"] = "auto"
    threshold: int | None = Field(None, ge=0, le=255)
    """For method `threshold`: a grey level."""
    part: Literal["darker", "lighter"] | None = None
    """Which side of the threshold is the part. By default, the side with less of the border."""
    close: int = Field(5, ge=1, le=99)
    """For `otsu` and `threshold`: the closing kernel, in pixels at size 256."""
    region: Box | None = None
    """For method `region`: [left, top, right, bottom] as fractions of the frame."""
    folder: Path | None = None
    """For method `folder`: masks named like the good images."""
    file: Path | None = None
    """For method `file`: one mask for every image, white on the part."""
    exclude: tuple[Box, ...] = ()
    """Regions that never get a defect."""

    @model_validator(mode="after")
    def _has_its_setting(self) -> Self:
        for key in ("threshold", "region", "folder", "file"):
            if (self.method == key) != (getattr(self, key) is not None):
                raise ValueError(f"`method: {key}` and the key `{key}` go together")
        return self


class VariationSettings(Section):
    """How a good part's photo may differ from the good photos, and still pass."""

    turn: float | None = Field(None, ge=0, le=180)
    """Degrees either way. By default it is learnt from the object masks, and at least 6."""
    shift: float | None = Field(None, ge=0, le=0.5)
    """As a fraction of the frame. By default it is learnt too, and at least 0.02."""
    upside_down: bool = False
    mirrored: bool = False
    light: float = Field(0.2, ge=0, le=0.9)
    """How much brighter or darker, as a fraction."""
    colour: float = Field(0.02, ge=0, le=0.9)
    """The same for each of red, green and blue alone. With 0, any change of colour counts."""
    blur: float = Field(1.2, ge=0, le=10)
    """The softest focus: a Gaussian's sigma, in pixels for each 500 of the frame's width."""
    jpeg: int = Field(60, ge=10, le=100)
    """The lowest JPEG quality."""


class FolderNames(Section):
    """Folders inside a category's own, for a layout that is not recognised."""

    good: Folders = Field(min_length=1)
    test_good: Folders = ()
    defective: Folders = ()
    masks: Folders = ()
    ignore: Folders = ()


class Credit(Section):
    """Where the photos come from. It is copied to the dataset's card."""

    text: str | None = None
    licence: str | None = None
    url: str | None = None


class Settings(Section):
    """What a category may override."""

    count: int = Field(1000, ge=1, le=MAX_COUNT)
    """Synthetic images per category."""
    size: Size = 256
    """Images get as many pixels as a square of this side. With `native` they keep their own."""
    smallest_defect: float | None = Field(None, ge=1, le=10_000)
    """The width of the smallest defect that matters, in pixels of the photo."""
    crop: bool = False
    """Whether to keep only the region of the frame where the parts lie."""
    variation: VariationSettings = VariationSettings()
    mask: MaskSettings = MaskSettings()
    folders: FolderNames | None = None
    good_labels: Annotated[
        tuple[str, ...], BeforeValidator(as_list, json_schema_input_type=list[str] | str)
    ] = ()
    """Classes in the photos' annotations that are not defects, such as the part's own."""
    include_test: bool = True
    """Whether the real test images go into the dataset."""
    examples: Examples = None
    """Real defects to multiply: a folder, or how many of the masked ones. 0 takes none at all."""
    transplant_share: float = Field(0.7, ge=0, le=1)
    """With examples, the share of synthetic images that are transplants."""
    defects_per_image: Annotated[WholeSpan, within(1, 20)] = (1, 1)
    defects: dict[str, Defect] = {}
    """Kinds of defect, by name."""

    @field_validator("defects")
    @classmethod
    def _has_a_defect(cls, defects: dict[str, Defect]) -> dict[str, Defect]:
        if not any(defect.weight for defect in defects.values()):
            raise ValueError("list a kind of defect with a weight above 0, or `extends: general`")
        return defects


class Recipe(Settings):
    """A defectsmith recipe."""

    format: int = Field(FORMAT, ge=1, le=FORMAT)
    extends: str | None = None
    """A shipped recipe's name or a path. This recipe's keys are laid over it."""
    source: Path | None = None
    seed: int = Field(0, ge=0, lt=2**63)
    credit: Credit = Credit()
    categories: dict[str, Settings] = {}
    """The categories to generate, each with its overrides. By default, all that are found."""

    def settings_for(self, category: str) -> Settings:
        shared = {key: getattr(self, key) for key in Settings.model_fields}
        return self.categories.get(category) or Settings(**shared)


def json_schema() -> dict[str, Any]:
    """The schema of a recipe as it is written, before `extends` and overrides are merged."""
    schema = Recipe.model_json_schema()
    overrides = {"anyOf": [{"$ref": "#/$defs/Settings"}, {"type": "null"}]}
    schema["properties"]["categories"] = {
        "description": Recipe.model_fields["categories"].description,
        "anyOf": [
            {"type": "object", "additionalProperties": overrides},
            {"type": "array", "items": {"type": ["string", "integer"]}},
        ],
    }
    return schema
