"""Train and test detectors on a defectsmith dataset, and put them to use."""

import os
from typing import TYPE_CHECKING

from synth.plumbing.errors import DefectsmithError
from synth.plumbing.lazy import lazy_attributes

from .options import Options

if TYPE_CHECKING:
    from .models.exporting import export
    from .models.teaching import teach
    from .prediction.loading import load_model
    from .prediction.predicting import predict
    from .results.comparing import compare
    from .runs.running import run

# Large tensors come and go all the time, and Linux hands out huge pages far faster than small ones.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

__all__ = [
    "DefectsmithError",
    "Options",
    "compare",
    "export",
    "load_model",
    "predict",
    "run",
    "teach",
]

__getattr__ = lazy_attributes(
    __name__,
    compare="results.comparing",
    export="models.exporting",
    load_model="prediction.loading",
    predict="prediction.predicting",
    run="runs.running",
    teach="models.teaching",
)
