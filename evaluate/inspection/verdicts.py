"""What a model makes of one photo."""

from dataclasses import dataclass, field
from typing import Literal

from synth.plumbing.images import Floats

from .anomaly_map import AnomalyMap
from .info import ModelInfo
from .inputs import Size
from .regions import Region, find_regions

Verdict = Literal["good", "defective"]


@dataclass(frozen=True)
class Prediction:
    file: str  # for an array, "frame N"
    score: float
    threshold: float
    verdict: Verdict
    regions: tuple[Region, ...]  # at least one if it is defective, and none if it is good
    size: Size
    anomalies: AnomalyMap = field(repr=False, compare=False)
    camera_changes: tuple[
        str, ...
    ] = ()  # such as "darker", if it is plainly unlike the good photos

    @property
    def map(self) -> Floats:
        """(H, W) anomaly values over the photo's own pixels, drawn when asked for."""
        return self.anomalies.at(self.size)


def conclude(
    name: str, size: Size, score: float, values: Floats, info: ModelInfo, threshold: float
) -> Prediction:
    is_defective = score > threshold
    regions = find_regions(values, info.heat_range, size) if is_defective else ()
    anomalies = AnomalyMap.of(values, info.settings.stride, info.crop)
    verdict: Verdict = "defective" if is_defective else "good"
    return Prediction(name, score, threshold, verdict, tuple(regions), size, anomalies)
