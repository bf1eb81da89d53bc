"""The keys of a kind of defect, and of its effects."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    JsonValue,
    model_validator,
)

from .values import Section, Span, as_list, within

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
            within(*EFFECT_AMOUNTS[self.type][1]).func(self.amount)  # type: ignore[call-arg]
        if (self.type == "albumentations") != bool(self.name) or (self.args and not self.name):
            raise ValueError("`name` and `args` go with type 'albumentations', which needs `name`")
        return self


class Defect(Section):
    """One kind of defect: a shape, a content, an effect and a blend."""

    weight: float = Field(1, ge=0, le=1e6)
    """How often this kind is drawn, relative to the others."""
    defect_class: str | None = Field(None, min_length=1, max_length=200)
    """Its class in exports, which several kinds may share. By default, the kind's own name."""
    shape: Annotated[
        tuple[Shape, ...],
        Field(min_length=1),
        BeforeValidator(as_list, json_schema_input_type=list[Shape] | Shape),
    ] = ("blob",)
    size: Annotated[Span, within(0.001, 2)] = (0.04, 0.3)
    """Extent, as a fraction of the square root of the part's area."""
    aspect: Annotated[Span, within(0.02, 50)] = (1, 3)
    """Length over width."""
    width: Annotated[Span, within(1, 512)] | None = None
    """Pixels at size 256. With `height`, it replaces `size` and `aspect`."""
    height: Annotated[Span, within(1, 512)] | None = None
    rotation: Annotated[Span, within(-360, 360)] = (0, 360)
    place: Place = "part"
    spill: float = Field(0, ge=0, le=64)
    """How far the defect may reach past the outline, in pixels at size 256."""
    content: Content = "elsewhere"
    textures: Path | None = None
    """For content `texture`: a folder of images."""
    effects: tuple[Effect, ...] = ()
    """Exactly one is applied, drawn by weight."""
    blend: Blend = "hard"
    opacity: Annotated[Span, within(0.01, 1)] = (0.3, 0.9)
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
