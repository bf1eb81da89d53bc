"""Every key that a recipe may hold. docs/recipes.md is the reference."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

FORMAT = 2
MAX_COUNT = 1_000_000

Shape = Literal[
    "rectangle",
    "ellipse",
    "line",
    "blob",
    "perlin",
    "scratch",
    "crack",
    "pits",
    "shard",
    "ragged",
    "hairline",
    "scuff",
    "fissure",
    "streak",
]
Content = Literal[
    "elsewhere",
    "other_image",
    "texture",
    "stain",
    "warp",
    "background",
    "same",
    "tone",
    "dead",
    "gouge",
    "fracture",
    "dent",
    "rust",
    "knot",
]
Blend = Literal["hard", "feathered", "transparent", "poisson", "smooth", "lit"]
Place = Literal["part", "outline", "anywhere"]
EffectType = Literal[
    "none",
    "gaussian_blur",
    "mean_blur",
    "motion_blur",
    "gaussian_noise",
    "poisson_noise",
    "salt_and_pepper",
    "hue",
    "brightness",
    "albumentations",
]


def _as_pair(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _within(low: float, high: float) -> AfterValidator:
    def check(span: tuple[float, float]) -> tuple[float, float]:
        if span[0] > span[1]:
            raise ValueError(f"the range is reversed; write [{span[1]:g}, {span[0]:g}]")
        if span[0] < low or span[1] > high:
            raise ValueError(f"must lie between {low:g} and {high:g}")
        return span

    return AfterValidator(check)


def _has_area(box: tuple[float, ...]) -> tuple[float, ...]:
    if not (0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
        raise ValueError("write [left, top, right, bottom] as fractions of the frame, from 0 to 1")
    return box


def _one_size_error(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
    try:
        return handler(value)
    except ValidationError as error:
        raise ValueError("write a whole number from 32 to 4096, or `native`") from error


def _count_or_folder(value: Any) -> int | Path | None:
    if value is None or isinstance(value, Path):
        return value
    if not (str(value).isdecimal() and len(str(value)) < 8):
        raise ValueError("write a count from 0 up, or a folder")
    return int(value)


Examples = Annotated[
    int | Path | None, BeforeValidator(_count_or_folder, json_schema_input_type=int | str | None)
]
Size = Annotated[
    Annotated[int, Field(ge=32, le=4096)] | Literal["native"], WrapValidator(_one_size_error)
]
Span = Annotated[
    tuple[float, float],
    BeforeValidator(_as_pair, json_schema_input_type=tuple[float, float] | float),
]
WholeSpan = Annotated[
    tuple[int, int], BeforeValidator(_as_pair, json_schema_input_type=tuple[int, int] | int)
]
Box = Annotated[tuple[float, float, float, float], AfterValidator(_has_area)]
Folders = Annotated[
    tuple[Path, ...], BeforeValidator(_as_list, json_schema_input_type=list[str] | str)
]

# The default and the limits of each effect's `amount`.
EFFECT_AMOUNTS: dict[str, tuple[tuple[float, float], tuple[float, float]]] = {
    "gaussian_blur": ((2, 11), (1, 99)),
    "mean_blur": ((2, 11), (1, 99)),
    "motion_blur": ((2, 11), (1, 99)),
    "gaussian_noise": ((5, 15), (0, 255)),
    "poisson_noise": ((0.002, 0.01), (0.0001, 1)),
    "salt_and_pepper": ((0.02, 0.1), (0, 1)),
    "hue": ((0, 0.2), (0, 0.5)),
    "brightness": ((0, 0.5), (0, 1)),
}


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        validate_default=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )


class Effect(Section):
    """One way to alter a defect's content."""

    type: EffectType
    weight: float = Field(1, ge=0, le=1e6)
    amount: Span | None = None
    """Kernel in pixels, noise level, hue turn or brightness change."""
    name: str | None = None
    """For type `albumentations`: the name of a pixel-level transform."""
    args: dict[str, JsonValue] = {}
    """For type `albumentations`: the transform's arguments."""

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if self.amount and self.type not in EFFECT_AMOUNTS:
            raise ValueError(f"type '{self.type}' takes no `amount`")
        if self.amount:
            _within(*EFFECT_AMOUNTS[self.type][1]).func(self.amount)  # type: ignore[call-arg]
        if (self.type == "albumentations") != bool(self.name) or (self.args and not self.name):
            raise ValueError("`name` and `args` go with type 'albumentations', which needs `name`")
        return self


class Defect(Section):
    """One kind of defect: a shape, a content, an effect and a blend."""

    weight: float = Field(1, ge=0, le=1e6)
    """How often this kind is drawn, relative to the others."""
    shape: Annotated[
        tuple[Shape, ...],
        Field(min_length=1),
        BeforeValidator(_as_list, json_schema_input_type=list[Shape] | Shape),
    ] = ("blob",)
    size: Annotated[Span, _within(0.001, 2)] = (0.04, 0.3)
    """Extent, as a fraction of the square root of the part's area."""
    aspect: Annotated[Span, _within(0.02, 50)] = (1, 3)
    """Length over width."""
    width: Annotated[Span, _within(1, 512)] | None = None
    """Pixels at size 256. With `height`, it replaces `size` and `aspect`."""
    height: Annotated[Span, _within(1, 512)] | None = None
    rotation: Annotated[Span, _within(-360, 360)] = (0, 360)
    place: Place = "part"
    spill: float = Field(0, ge=0, le=64)
    """How far the defect may reach past the outline, in pixels at size 256."""
    content: Content = "elsewhere"
    textures: Path | None = None
    """For content `texture`: a folder of images."""
    effects: tuple[Effect, ...] = ()
    """Exactly one is applied, drawn by weight."""
    blend: Blend = "hard"
    opacity: Annotated[Span, _within(0.01, 1)] = (0.3, 0.9)
    """For blend `transparent`."""
    dark_share: float = Field(0.5, ge=0, le=1)
    """For contents `tone`, `gouge` and `fracture`: how often they are darker than the surface."""
    stand_out: float = Field(0, ge=0, le=20)
    """Its least contrast, in multiples of the clean surface's at the same scale. 0 is off."""
    min_pixels: float = Field(6, ge=1, le=1e4)
    """How many pixels must visibly change, at size 256."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.width is None) != (self.height is None):
            raise ValueError("give both `width` and `height`, or neither")
        if (self.content == "texture") != (self.textures is not None):
            raise ValueError("content 'texture' and a `textures` folder go together")
        if self.effects and not any(effect.weight for effect in self.effects):
            raise ValueError("give at least one effect a weight above 0")
        return self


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
        tuple[str, ...], BeforeValidator(_as_list, json_schema_input_type=list[str] | str)
    ] = ()
    """Classes in the photos' annotations that are not defects, such as the part's own."""
    include_test: bool = True
    """Whether the real test images go into the dataset."""
    examples: Examples = None
    """Real defects to multiply: a folder, or how many of the masked ones. 0 takes none at all."""
    transplant_share: float = Field(0.7, ge=0, le=1)
    """With examples, the share of synthetic images that are transplants."""
    defects_per_image: Annotated[WholeSpan, _within(1, 20)] = (1, 1)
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
