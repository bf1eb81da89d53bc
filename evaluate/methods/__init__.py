"""The detectors, by name."""

from ..backbones import build_trunk
from ..backbones.weights import Weights
from ..inspection.inputs import Size
from ..options import Backbone, Method
from ..settings import Settings
from .base import Detector
from .classifier import Classifier
from .padim import Padim
from .patch import Patch
from .pretrained import Pretrained
from .segmenter import Segmenter

DETECTORS: dict[Method, type[Detector]] = {
    "pretrained": Pretrained,
    "classifier": Classifier,
    "patch": Patch,
    "padim": Padim,
    "segmenter": Segmenter,
}


def build_detector(
    settings: Settings, backbone: Backbone, weights: Weights | None, size: Size
) -> Detector:
    return DETECTORS[settings.method](settings, build_trunk(backbone, weights), size)
