"""Opening a model of either kind."""

from pathlib import Path

from ..inspection.info import read_info
from ..inspection.inspector import Inspector
from ..inspection.onnx_model import OnnxModel
from ..inspection.onnx_session import Opening, is_onnx


def load_model(path: str | Path | Opening, device: str | None = None) -> Inspector:
    """Open a saved .safetensors model, or an exported .onnx one, which needs no torch."""
    if isinstance(path, Opening):
        return OnnxModel(path, device)
    if is_onnx(path := Path(path).expanduser()):
        return OnnxModel(Opening(path), device)
    info = read_info(path)  # before torch, so that a mistake shows at once

    from ..models.model import Model

    return Model.load(path, info, device)
