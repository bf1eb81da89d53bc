"""A saved model: one safetensors file with everything that a verdict needs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from synth.plumbing.errors import DefectsmithError
from synth.plumbing.files import replacing
from synth.plumbing.images import Floats, Image

from ..inspection import checksum
from ..inspection.info import HEADER_KEY, ModelInfo, refusing_damage
from ..inspection.inspector import require_finite
from ..inspection.upgrade import ADDED_TENSORS, upgraded_name
from ..methods import build_detector
from ..methods.base import Detector
from ..tensors.batches import batches
from ..tensors.devices import pick_device
from ..tensors.precision import exact_precision
from .packing import packed, unpacked


class Scored(NamedTuple):
    score: float
    map: Floats  # at the model's input size
    embedding: Floats


@dataclass(frozen=True)
class Model:
    info: ModelInfo
    detector: Detector

    @classmethod
    def load(cls, path: Path, info: ModelInfo, device: str | None) -> Self:
        """Nothing is downloaded, and no code in the file is run."""
        size = info.crop.shape if info.crop else info.shape
        with refusing_damage(path):
            detector = build_detector(info.settings, info.backbone, None, size)
            blank = detector.state_dict()
            added = {name: own for name, own in blank.items() if name.startswith(ADDED_TENSORS)}
            saved = {upgraded_name(name): tensor for name, tensor in load_file(path).items()}
            detector.load_state_dict(added | unpacked(saved, blank))
        return cls(info, detector.ready_on(pick_device(device)))

    def save(self, path: Path) -> None:
        tensors = packed(self.detector.state_dict())
        try:
            with replacing(path) as partial:
                partial.touch()
                usual_mode = partial.stat().st_mode
                save_file(tensors, partial, {HEADER_KEY: self.info.unsealed_header()})
                partial.chmod(usual_mode)  # safetensors leaves a file that only its owner can read
                checksum.seal(partial)
        except SafetensorError as error:
            raise DefectsmithError(f"{path} could not be written: {error}") from error

    def inspect(self, inputs: Iterable[Image]) -> Iterator[tuple[float, Floats]]:
        for batch in batches(inputs, self.detector.device):
            with exact_precision():
                scores, maps = (output.cpu().numpy() for output in self.whole_frames(batch))
            require_finite(scores, maps)
            yield from zip(scores.tolist(), maps, strict=True)

    def whole_frames(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The scores and maps of uncropped images. Beyond the crop a map is at its lowest."""
        if not (crop := self.info.crop):
            return self.detector(images)[:2]
        scores, maps, _ = self.detector(images[(..., *crop.slices)])
        lowest = maps.amin((1, 2), keepdim=True)
        return scores, functional.pad(maps - lowest, crop.margins) + lowest


def score(detectors: Sequence[Detector], batch: Tensor) -> list[list[Scored]]:
    """Each detector's results. Those that share a backbone share its densities too."""
    results = []
    with exact_precision():
        observers = {detector.trunk: detector for detector in detectors}
        seen = {trunk: detector.observe(batch) for trunk, detector in observers.items()}
        for detector in detectors:
            detection = detector.detect(seen[detector.trunk])
            scores, maps, embeddings = (output.cpu().numpy() for output in detection)
            require_finite(scores, maps)
            results.append(list(map(Scored, scores.tolist(), maps, embeddings)))
    return results
