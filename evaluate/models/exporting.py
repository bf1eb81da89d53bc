"""`evaluate export`: a saved model as ONNX."""

import logging
import warnings
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor, nn

from synth.plumbing.errors import DefectsmithError
from synth.plumbing.files import replacing

from ..inspection import checksum
from ..inspection.info import HEADER_KEY, check_new_file, read_info
from .model import Model


class _Inspection(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model, self.detector = model, model.detector

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # TensorRT takes a uint8 input only if a Cast is the first thing that happens to it.
        scores, maps = self.model.whole_frames(image.float().permute(0, 3, 1, 2))
        return scores, maps, scores > self.model.info.threshold


def export(model: str | Path, out: str | Path, *, overwrite: bool = False) -> Path:
    """Write one ONNX file that takes (N, H, W, 3) RGB bytes. See docs/production.md."""
    model, out = Path(model).expanduser(), Path(out).expanduser()
    check_new_file(out, ".onnx", overwrite)
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise DefectsmithError('Export needs ONNX: pip install ".[onnx]"')
    loaded = Model.load(model, read_info(model), "cpu")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Inspection(loaded).eval(),
            (torch.zeros(2, *loaded.info.shape, 3, dtype=torch.uint8),),
            output_names=["score", "map", "defective"],
            dynamic_shapes=({0: "images"},),
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    for node in graph.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    graph.metadata_props.add(key=HEADER_KEY, value=loaded.info.unsealed_header())
    with replacing(out) as partial:
        partial.write_bytes(graph.SerializeToString())
        checksum.seal(partial)
    return out
