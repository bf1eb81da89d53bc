"""An exported model, run by ONNX Runtime."""

from collections.abc import Iterable, Iterator

from synth.plumbing.errors import DefectsmithError
from synth.plumbing.images import Floats, Image

from .info import HEADER_KEY, checked_info, refusing_damage, require_file
from .inspector import require_finite
from .onnx_session import Opening


class OnnxModel:
    def __init__(self, opening: Opening, device: str | None = None) -> None:
        require_file(opening.path)
        if device not in (None, "auto", "cpu"):
            raise DefectsmithError(
                f"An .onnx model runs on the CPU here. For {device}, use its .safetensors."
            )
        if isinstance(opening.session.exception(), ImportError):
            raise DefectsmithError('An .onnx model needs: pip install ".[onnx]"')
        with refusing_damage(opening.path):
            self._session = opening.session.result()
            header = self._session.get_modelmeta().custom_metadata_map[HEADER_KEY]
        self.info = checked_info(header, opening.path, opening.is_intact.result())

    def inspect(self, inputs: Iterable[Image]) -> Iterator[tuple[float, Floats]]:
        for image in inputs:
            scores, maps = self._session.run(["score", "map"], {"image": image[None]})
            require_finite(scores, maps)
            yield float(scores[0]), maps[0]
