"""What a model says of itself, in the header of its .safetensors or .onnx file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from safetensors import safe_open

from synth.dataset.reader import parse
from synth.dataset.schema import Crop, Variation, is_in_a_dataset
from synth.plumbing.errors import DefectsmithError
from synth.plumbing.images import MIN_SIDE, Image
from synth.plumbing.levels import Levels

from ..options import Backbone, Method
from ..settings import Settings
from . import checksum
from .camera import Camera
from .onnx_session import is_onnx
from .upgrade import upgraded_header

FORMAT = 2
HEADER_KEY = "defectsmith"

_HINT = "Name a .safetensors file under a run's models/ folder, or an .onnx made from one."

Side = Annotated[int, Field(ge=MIN_SIDE, le=65536)]


class ModelInfo(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    format: Literal["defectsmith-model"] = "defectsmith-model"
    format_version: int = FORMAT
    checksum: str = ""  # of the file that it was read from
    method: Method
    backbone: Backbone
    settings: Settings
    category: str
    dataset: str  # its fingerprint

    size: int = Field(ge=32, le=4096)  # photos are first scaled to this working size,
    native: bool = False  # unless they are smaller and this is set,
    shape: tuple[Side, Side]  # then to this (height, width)
    crop: Crop | None = None  # the model looks only at this window of that shape
    proportions: tuple[float, float] | None  # the least and most width over height that it takes
    black_level: int = Field(0, ge=0, le=65535)
    white_level: int | None = Field(ge=255, le=65535)

    variation: Variation = Variation()
    camera: Camera | None = None  # how the good photos look

    threshold: float
    false_reject: float  # the rate that the threshold promises
    held_out: int
    held_out_scores: list[float]  # what the threshold is chosen from
    heat_range: tuple[float, float]  # the map values at the two ends of the colour scale
    taught_photos: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.shape[0] * self.shape[1] > 1.2 * self.size**2:
            raise ValueError("its shape is larger than its working size")
        if self.crop and self.crop.frame != self.shape:
            raise ValueError("its crop is of another frame")
        if self.settings.method != self.method:
            raise ValueError("its settings are another method's")
        return self

    @property
    def levels(self) -> Levels | None:
        return Levels(self.black_level, self.white_level) if self.white_level else None

    def seen(self, image: Image) -> Image:
        """What the model looks at, of an image of its shape."""
        return image[self.crop.slices] if self.crop else image

    def unsealed_header(self) -> str:
        """For a new file, whose checksum `checksum.seal` then fills in."""
        return self.model_copy(update={"checksum": checksum.BLANK}).model_dump_json()


def read_info(path: Path) -> ModelInfo:
    """The header of a .safetensors model whose checksum holds."""
    require_file(path)
    if is_onnx(path):
        raise DefectsmithError(
            f"{path} only predicts. Name the .safetensors that it was made from."
        )
    with refusing_damage(path), safe_open(path, "numpy") as file:
        header = file.metadata()[HEADER_KEY]
    return checked_info(header, path, checksum.holds(path))


def checked_info(header: str, path: Path, is_intact: bool) -> ModelInfo:
    with refusing_damage(path):
        fields = json.loads(header)
        if fields["format_version"] > FORMAT:
            raise DefectsmithError(f"{path} has a newer format. Upgrade defectsmith.")
        if fields["format_version"] == 1 and "checksum" not in fields:
            header = json.dumps(upgraded_header(fields))
        elif not is_intact:
            raise DefectsmithError(
                f"{path} is damaged or was edited: its checksum does not hold. Copy it again."
            )
    return parse(ModelInfo, header, str(path))


def require_file(path: Path) -> None:
    if not path.is_file():
        raise DefectsmithError(f"{path} is not a file. {_HINT}")


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (DefectsmithError, OSError):
        raise
    except Exception as error:  # the readers' errors share no base class
        message = f"{path} is damaged, or not a defectsmith model. {_HINT}"
        raise DefectsmithError(message) from error


def check_new_file(path: Path, suffix: str, overwrite: bool) -> None:
    """For a model that is about to be written."""
    if path.suffix.lower() != suffix:
        raise DefectsmithError(f"{path} must end in {suffix}.")
    if is_in_a_dataset(path.parent):
        raise DefectsmithError(f"{path} is inside a dataset. Choose another --out.")
    if path.exists() and not overwrite:
        raise DefectsmithError(
            f"{path} already exists. Replace it with --overwrite, or choose another --out."
        )
