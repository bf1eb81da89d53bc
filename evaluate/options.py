"""What a run can be asked for. This module imports nothing heavy, so that `--help` is quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from synth.plumbing.errors import DefectsmithError

Backbone = Literal["resnet18", "resnet34", "wide_resnet50_2", "efficientnet_b0", "efficientnet_b5"]
Method = Literal["pretrained", "classifier", "patch", "padim", "segmenter"]

BACKBONES: tuple[Backbone, ...] = get_args(Backbone)
METHODS: tuple[Method, ...] = get_args(Method)
DEFAULT_METHODS: tuple[Method, ...] = ("pretrained", "classifier", "patch")


@dataclass(frozen=True)
class Options:
    backbone: Backbone = "resnet34"
    weights: Path | None = None
    steps: int | None = None  # None is each method's own schedule
    false_reject: float = 0.05
    device: str | None = None
    keep: tuple[str, ...] = ()  # patterns for good photos that are never set aside as strays

    def __post_init__(self) -> None:
        check_false_reject(self.false_reject)


def check_false_reject(rate: float) -> None:
    if not 1e-6 <= rate <= 0.5:
        raise DefectsmithError(
            f"--false-reject {rate:g} is not a share above 0 and up to 0.5. For 5%, write 0.05."
        )
