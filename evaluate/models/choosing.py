"""Letting a category choose its mix of evidence, by synthetic defects on held-out photos."""

from collections.abc import Iterator

import cv2
import numpy as np
import torch

from synth.plumbing.images import Mask
from synth.plumbing.morphology import dilate, square

from ..calibration.choice import choose
from ..methods.patch import Patch
from .held_out import HeldOut

FEWEST_DEFECTS = 20

Box = tuple[slice, slice]


def choose_mix(own: HeldOut, control: HeldOut) -> dict[str, float]:
    """Both detectors adopt the chosen mix. Returns each mix's ROC-AUC on the synthetic defects."""
    detector = own.detector
    assert isinstance(detector, Patch) and isinstance(control.detector, Patch)
    frames, settings = own.validation.trainer.frames, detector.settings
    probes = [row for scene in own.scenes for row in scene.probes]
    boxes = [list(_defects(frames.mask(row), settings.stride)) for row in probes]
    mixes, aurocs = {mix.name: mix for mix in settings.mixes}, {}
    for mix in settings.mixes if sum(map(len, boxes)) >= FEWEST_DEFECTS else ():
        detector.settings = settings.model_copy(update={"mixes": (mix,)})
        own.calibrate()
        good = detector.peak(own.cells([scene.photo for scene in own.scenes]))
        # Each defect stands alone, or a photo's boldest would hide what is missed beside it.
        peaks = [
            detector.peak(cells[(None, ..., *box)])
            for cells, own_boxes in zip(own.cells(probes), boxes, strict=True)
            for box in own_boxes
        ]
        gaps = torch.cat(peaks)[:, None] - good
        (aurocs[mix.name],) = ((gaps.sign().mean().view(1) + 1) / 2).tolist()
    chosen = mixes[choose(aurocs)] if aurocs else settings.mix
    detector.adopt(chosen)
    control.detector.adopt(chosen)
    own.calibrate()
    control.calibrate()
    return aurocs


def _defects(mask: Mask, stride: int) -> Iterator[Box]:
    """The cells around each defect."""
    cells = dilate(mask, square(3 * stride + 1))[::stride, ::stride].astype(np.uint8)
    for x, y, width, height, _ in cv2.connectedComponentsWithStats(cells)[2][1:]:
        yield slice(y, y + height), slice(x, x + width)
