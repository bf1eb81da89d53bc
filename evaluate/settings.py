"""Each method's settings. Results and models hold a copy, so a new default rescores nothing.

The bounds keep another team's model file from asking for unbounded memory.
"""

from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from .options import Method

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=64)]
Weight = Annotated[float, Field(ge=0, le=100)]
Width = Annotated[int, Field(ge=1, le=2048)]


class MethodSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    stride: ClassVar[int]  # pixels between the cells of the anomaly map

    method: Method
    steps: int = 0  # of training on synthetic defects
    largest_size: int = 4096  # larger images are scaled down to it
    folds: int = 10  # of the cross-validation that sets the threshold
    # The density sees each good photo again, with the dataset's variation, up to about `views`.
    views: int = 0
    most_views_each: Count = 64


class PooledSettings(MethodSettings):
    stride = 32

    # Without the features' peaks, and without the finer stage, which fine-tuning bends less.
    last_means_alone: bool = False


class PretrainedSettings(PooledSettings):
    method: Literal["pretrained"] = "pretrained"


class ClassifierSettings(PooledSettings):
    method: Literal["classifier"] = "classifier"

    steps: int = 300
    pairs_per_step: int = 16
    crop: int = 96  # a crop around the defect costs a seventh of a 256 px frame
    trunk_rate: float = 3e-5
    output_rate: float = 1e-3
    most_draws_each: int = 25  # a scene that is drawn more often is learnt by heart


class Mix(BaseModel):
    """How much each kind of `patch`'s evidence counts."""

    model_config = MethodSettings.model_config

    name: str = "part"
    density: Weight = 1
    by_kind: Share = 0  # the density's share that goes by kind of surface, and not by place
    forgiven: Weight = 0  # how far the whole map may rise together, as on a new grain
    head: Weight = 1
    head_margin: float = 1  # the head starts to count this far below good photos' usual peak
    dark: Weight = 0
    spots: Weight = 0
    overall: Weight = 3
    peak_cells: Count = 8  # their mean is the score, so that a speck counts for less than a stain


class PatchSettings(MethodSettings):
    stride = 8
    method: Literal["patch"] = "patch"

    third_stage_blocks: Count = 3  # later blocks describe ImageNet's classes more than surfaces
    features: Width = 448  # a wider backbone is thinned to this many
    regions_across: Count = 10
    kinds: Count = 32  # of surface, in the density that is not tied to places
    views: int = 600
    pooling: Share = 0.05  # of the regions' mean covariance, added to each
    floor: Share = 0.01  # of the mean variance, added to each variance

    heads: int = Field(2, ge=1, le=4)  # each learns from its own share of the good photos
    example_heads: bool = False  # as many again, which learn defects from real examples alone
    head_width: Width = 32
    head_prior: float = -3  # most cells are neither defect nor part
    steps: int = 600
    crop: int = 96
    crop_uses: Count = 3  # steps that a crop's features serve, on average
    synthetic_per_step: int = 20
    real_per_step: int = 4  # if the dataset has examples
    good_per_step: int = 12
    rate: float = 2e-3

    usual_share: Share = 0.02  # a place is usual when this share of the good parts covers it
    core_share: Share = 0.6  # and always watched when this share does
    reach: Count = 4  # cells from the part; nothing beyond raises an alarm
    off_part_weight: Share = 0.7
    density_weight: float = 10  # a distance 10% above the usual counts as one logit of the head's
    # Fitting chooses one of these. Until then the first is used.
    mixes: tuple[Mix, ...] = Field((Mix(),), min_length=1)

    mark_margin: float = 1  # teaching learns the cells down to this far below the threshold
    mark_likeness: tuple[Share, Share] = (0.35, 0.55)  # cosines: from no excuse to a full one

    @property
    def mix(self) -> Mix:
        return self.mixes[0]

    @property
    def densities(self) -> set[str]:
        """The names of those that the mixes need."""
        needs = ((1 - mix.by_kind, mix.by_kind, mix.overall) for mix in self.mixes)
        names = "density", "kinds", "overall"
        return {name for own in needs for name, need in zip(names, own, strict=True) if need}


class PadimSettings(MethodSettings):
    stride = 4
    method: Literal["padim"] = "padim"

    largest_size: int = 256  # the published size; the covariances grow with the pixel count
    folds: int = 5  # each fold factorises a covariance for every position
    channels: Width = 100
    ridge: float = 0.01
    sigma: float = Field(4, gt=0, le=16)  # pixels


class SegmenterSettings(MethodSettings):
    stride = 4
    method: Literal["segmenter"] = "segmenter"

    third_stage_blocks: Count = 3  # later ones see far beyond the crops that it learns from
    decoder_width: Width = 48
    prior: float = -4  # most cells are no defect
    peak_cells: Count = 4
    steps: int = 400
    crop: int = 144  # smaller ones are mostly border, and unlike a whole photo
    defective_per_step: int = 6
    real_per_step: int = 2  # of those, if the dataset has examples
    good_per_step: int = 2
    trunk_rate: float = 1e-4
    decoder_rate: float = 3e-3


Settings = Annotated[
    PretrainedSettings | ClassifierSettings | PatchSettings | PadimSettings | SegmenterSettings,
    Field(discriminator="method"),
]

_DEFAULTS: dict[Method, Settings] = {
    "pretrained": PretrainedSettings(),
    "classifier": ClassifierSettings(),
    "patch": PatchSettings(),
    "padim": PadimSettings(),
    "segmenter": SegmenterSettings(),
}


def settings_for(method: Method, steps: int | None = None) -> Settings:
    """The defaults. `steps` replaces the schedule of a method that has one."""
    usual = _DEFAULTS[method]
    return usual.model_copy(update={"steps": steps}) if usual.steps and steps is not None else usual
