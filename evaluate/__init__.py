"""Train and test detectors on a defectsmith dataset, and put them to use."""

from typing import TYPE_CHECKING

from synth.plumbing.errors import DefectsmithError
from synth.plumbing.lazy import lazy_attributes

from .options import Options

if TYPE_CHECKING:
    from .production.exporting import export
    from .production.model import load_model
    from .production.predicting import predict
    from .results.comparing import compare
    from .running import run

__all__ = ["DefectsmithError", "Options", "compare", "export", "load_model", "predict", "run"]

__getattr__ = lazy_attributes(
    __name__,
    compare="results.comparing",
    export="production.exporting",
    load_model="production.model",
    predict="production.predicting",
    run="running",
)
