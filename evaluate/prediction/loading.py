"""Opening a model of either kind."""

from pathlib import Path

from ..inspection.info import read_info
from ..inspection.inspector import Inspector
from ..inspection.onnx_model import OnnxModel


def load_model(path: str | Path, device: str | None = None) -> Inspector:
    """Open a saved .safetensors model, or an exported .onnx one, which needs no torch."""
    path = Path(path).expanduser()
    if path.suffix.lower() == ".onnx":
        return OnnxModel(path, device)
    info = read_info(path)  # before torch, so that a mistake shows at once

    from ..models.model import Model

    return Model.load(path, info, device)
