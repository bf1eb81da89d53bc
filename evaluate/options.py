"""What a run can be asked for. This module imports nothing heavy, so that `--help` is quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from synth.plumbing.errors import DefectsmithError

Backbone = Literal["resnet18", "resnet34", "wide_resnet50_2"]
Method = Literal["pretrained", "classifier", "patch", "padim"]

BACKBONES: tuple[Backbone, ...] = get_args(Backbone)
METHODS: tuple[Method, ...] = get_args(Method)
DEFAULT_METHODS: tuple[Method, ...] = ("pretrained", "classifier", "patch")
CONTROL: Method = "pretrained"


@dataclass(frozen=True)
class Options:
    backbone: Backbone = "resnet34"
    weights: Path | None = None
    steps: int | None = None  # None is each method's own schedule
    false_reject: float = 0.05
    device: str | None = None

    def __post_init__(self) -> None:
        if not 1e-6 <= self.false_reject <= 0.5:
            raise DefectsmithError(
                f"--false-reject {self.false_reject:g} is not a share above 0 and up to 0.5. "
                "For 5%, write 0.05."
            )
