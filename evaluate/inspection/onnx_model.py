"""An exported model, run by ONNX Runtime."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from synth.plumbing.errors import DefectsmithError
from synth.plumbing.images import Floats, Image

from .info import HEADER_KEY, checked_info, refusing_damage, require_file
from .inspector import require_finite


class OnnxModel:
    def __init__(self, path: Path, device: str | None = None) -> None:
        require_file(path)
        if device not in (None, "auto", "cpu"):
            raise DefectsmithError(
                f"An .onnx model runs on the CPU here. For {device}, use its .safetensors."
            )
        try:
            import onnxruntime
        except ImportError as error:
            raise DefectsmithError('An .onnx model needs: pip install ".[onnx]"') from error
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # Spinning threads would take the cores from reading the next photo.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        with refusing_damage(path):
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
            header = self._session.get_modelmeta().custom_metadata_map[HEADER_KEY]
        self.info = checked_info(header, path)

    def inspect(self, inputs: Iterable[Image]) -> Iterator[tuple[float, Floats]]:
        for image in inputs:
            scores, maps = self._session.run(["score", "map"], {"image": image[None]})
            require_finite(scores, maps)
            yield float(scores[0]), maps[0]
