"""What a saved model says of itself, in its header. Reading it needs no torch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from safetensors import SafetensorError, safe_open

from synth.dataset.reader import parse
from synth.plumbing.errors import DefectsmithError
from synth.plumbing.images import MIN_SIDE

from ..options import Backbone, Method

FORMAT = 1
HEADER_KEY = "defectsmith"

_HINT = "Name a .safetensors file under a run's models/ folder."

Side = Annotated[int, Field(ge=MIN_SIDE, le=65536)]


class ModelInfo(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    format: Literal["defectsmith-model"] = "defectsmith-model"
    format_version: int = FORMAT
    method: Method
    backbone: Backbone
    category: str
    size: int = Field(ge=32, le=4096)  # photos are first scaled to this working size,
    shape: tuple[Side, Side]  # then stretched to this (height, width)
    white_level: int | None = Field(ge=255, le=65535)
    threshold: float
    false_reject: float
    held_out: int
    heat_range: tuple[float, float]  # the map values at the two ends of the colour scale
    dataset: str  # its fingerprint

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if self.shape[0] * self.shape[1] > 1.2 * self.size**2:
            raise ValueError("its shape is larger than its working size")
        return self


def read_info(path: Path) -> ModelInfo:
    path = path.expanduser()
    if not path.is_file():
        raise DefectsmithError(f"{path} is not a file. {_HINT}")
    with refusing_damage(path), safe_open(path, "numpy") as file:
        text = file.metadata()[HEADER_KEY]
        if json.loads(text)["format_version"] > FORMAT:
            raise DefectsmithError(f"{path} has a newer format. Upgrade defectsmith.")
    return parse(ModelInfo, text, str(path))


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        message = f"{path} is damaged, or not a defectsmith model. {_HINT}"
        raise DefectsmithError(message) from error
