"""Letting each part choose its mix of evidence, by synthetic defects on photos that were held out."""

from collections.abc import Iterator

import cv2
import numpy as np
import torch

from synth.plumbing.images import Mask
from synth.plumbing.morphology import dilate, square

from ..calibration.choice import choose
from ..methods.patch import Patch
from .held_out import HeldOut

Box = tuple[slice, slice]


def choose_mix(own: HeldOut, control: HeldOut) -> dict[str, float]:
    """Both detectors adopt the chosen mix. Returns each mix's ROC-AUC on the synthetic defects."""
    detector = own.detector
    if not isinstance(detector, Patch) or len(mixes := detector.settings.mixes) == 1:
        return {}
    frames, settings = own.validation.trainer.frames, detector.settings
    probes = [row for scene in own.scenes for row in scene.probes]
    boxes = [list(_defects(frames.mask(row), settings.stride)) for row in probes]
    trials = {}
    for mix in mixes if any(boxes) else ():
        detector.settings = settings.model_copy(update={"mixes": (mix,)})
        own.calibrate()
        # Each defect stands alone, or a photo's boldest would hide what is missed beside it.
        peaks = [
            detector.peak(cells[(None, ..., *box)])
            for cells, own_boxes in zip(own.cells(probes), boxes, strict=True)
            for box in own_boxes
        ]
        good = detector.peak(own.cells([scene.photo for scene in own.scenes]))
        trials[mix] = good.cpu().numpy(), torch.cat(peaks).cpu().numpy()
    chosen, aurocs = choose(trials) if trials else (mixes[0], {})
    for result in (own, control):
        assert isinstance(result.detector, Patch)
        result.detector.adopt(chosen)
        result.calibrate()
    return {mix.name: value for mix, value in aurocs.items()}


def _defects(mask: Mask, stride: int) -> Iterator[Box]:
    """The cells around each defect."""
    cells = dilate(mask, square(3 * stride + 1))[::stride, ::stride].astype(np.uint8)
    for x, y, width, height, _ in cv2.connectedComponentsWithStats(cells)[2][1:]:
        yield slice(y, y + height), slice(x, x + width)
