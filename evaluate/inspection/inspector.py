"""What prediction needs of a model, whichever runtime it uses."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from synth.plumbing.errors import DefectsmithError
from synth.plumbing.images import Floats, Image

from .info import ModelInfo


class Inspector(Protocol):
    @property
    def info(self) -> ModelInfo: ...

    def inspect(self, inputs: Iterable[Image]) -> Iterator[tuple[float, Floats]]:
        """The score and the anomaly map of each RGB image of the model's shape."""


def require_finite(*outputs: NDArray) -> None:
    """NaN is above no threshold, so it would pass every part."""
    if not all(np.isfinite(output).all() for output in outputs):
        raise DefectsmithError(
            "A score is not finite, so the model is broken. Check its weights and train again."
        )
