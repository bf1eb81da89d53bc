"""A saved model: one safetensors file with everything that a verdict needs."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field, model_validator
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from synth.dataset.reader import parse
from synth.plumbing.errors import DefectsmithError
from synth.plumbing.files import replacing
from synth.plumbing.images import MIN_SIDE, Floats, Image

from ..learning.data import Shape, as_batch, model_input
from ..learning.device import exact_precision, pick_device
from ..methods import DETECTORS
from ..methods.base import Detector
from ..options import Backbone, Method

FORMAT = 1
PIXELS_PER_BATCH = {"cpu": 4 * 320**2, "cuda": 64 * 320**2, "mps": 16 * 320**2}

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


@dataclass(frozen=True)
class Scored:
    score: float
    map: Floats  # at the model's input shape
    embedding: Floats


@dataclass(frozen=True)
class Model:
    info: ModelInfo
    detector: Detector

    def save(self, path: Path) -> None:
        tensors = {key: value.contiguous() for key, value in self.detector.state_dict().items()}
        try:
            with replacing(path) as partial:
                partial.touch()
                usual_mode = partial.stat().st_mode
                save_file(tensors, partial, {"defectsmith": self.info.model_dump_json()})
                partial.chmod(usual_mode)  # safetensors leaves a file that only its owner can read
        except SafetensorError as error:
            raise DefectsmithError(f"{path} could not be written: {error}") from error


def load_model(path: str | Path, device: str | None = None) -> Model:
    """Open a saved model. Nothing is downloaded, and no code in the file is run."""
    path = Path(path).expanduser()
    hint = "Name a .safetensors file under a run's models/ folder."
    if not path.is_file():
        raise DefectsmithError(f"{path} is not a file. {hint}")
    try:
        with safe_open(path, "pt") as file:
            text = file.metadata()["defectsmith"]
        if json.loads(text)["format_version"] > FORMAT:
            raise DefectsmithError(f"{path} has a newer format. Upgrade defectsmith.")
        info = parse(ModelInfo, text, str(path))
        detector = DETECTORS[info.method](info.backbone, None, info.shape)
        detector.load_state_dict(load_file(path))
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise DefectsmithError(f"{path} is damaged, or not a defectsmith model. {hint}") from error
    return Model(info, detector.ready_on(pick_device(device)))


def batches(detector: Detector, images: Iterable[Image]) -> Iterator[Tensor]:
    """Working-size images as the detector's input."""
    device, shape = next(detector.parameters()).device, detector.shape
    inputs = (model_input(image, shape) for image in images)
    while batch := list(islice(inputs, _batch_size(device, shape))):
        yield as_batch(batch, device)


def score_images(detector: Detector, images: Iterable[Image]) -> Iterator[Scored]:
    for batch in batches(detector, images):
        with exact_precision():
            scores, maps, embeddings = (output.cpu().numpy() for output in detector(batch))
        if not (np.isfinite(scores).all() and np.isfinite(maps).all()):
            raise DefectsmithError(
                "A score is not finite, so the model is broken. Check its weights and train again."
            )
        yield from map(Scored, scores.tolist(), maps, embeddings)


def _batch_size(device: torch.device, shape: Shape) -> int:
    return max(1, PIXELS_PER_BATCH[device.type] // (shape[0] * shape[1]))
