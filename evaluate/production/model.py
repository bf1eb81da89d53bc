"""A saved model: one safetensors file with everything that a verdict needs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from synth.plumbing.errors import DefectsmithError
from synth.plumbing.files import replacing
from synth.plumbing.images import Floats, Image

from ..learning.data import Shape, as_batch, model_input
from ..learning.device import exact_precision, pick_device
from ..methods import DETECTORS
from ..methods.base import Detector
from .model_info import HEADER_KEY, ModelInfo, read_info, refusing_damage

PIXELS_PER_BATCH = {"cpu": 4 * 320**2, "cuda": 64 * 320**2, "mps": 16 * 320**2}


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
                save_file(tensors, partial, {HEADER_KEY: self.info.model_dump_json()})
                partial.chmod(usual_mode)  # safetensors leaves a file that only its owner can read
        except SafetensorError as error:
            raise DefectsmithError(f"{path} could not be written: {error}") from error


def load_model(path: str | Path, device: str | None = None) -> Model:
    """Open a saved model. Nothing is downloaded, and no code in the file is run."""
    path = Path(path).expanduser()
    info = read_info(path)
    with refusing_damage(path):
        detector = DETECTORS[info.method](info.backbone, None, info.shape)
        detector.load_state_dict(load_file(path))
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
