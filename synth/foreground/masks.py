"""Object masks for a category, by whichever method its recipe names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import cv2
import numpy as np

from ..plumbing.errors import DefectsmithError, some
from ..plumbing.images import Image, Mask, as_grey
from ..plumbing.jobs import Map, batched, spread
from ..plumbing.morphology import boxes, closed, disk
from ..plumbing.progress import OnProgress, log, track
from ..recipe.schema import MaskSettings
from ..source.arrays import Arrays
from ..source.staging import PHOTOS_PER_JOB, StagedCategory
from .automatic import Segmenter, WholeFrame, learn_segmenter
from .drawn import Drawn

GLANCE_IMAGES = 32  # a preview reads only these, so the evidence is taken from among them
EVIDENCE_IMAGES = 16
CUT_OUT_AREA = 0.98  # of the frame; with more opaque, only corners or specks are transparent
UNUSUAL_AREA = 1.6  # times larger or smaller than the category's median

Masker = Callable[[Image], Mask]


@dataclass(frozen=True)
class MaskReview:
    whole_frame: bool
    usable: list[Arrays]
    empty: list[str]
    unusual: list[str]
    median_area: float  # of the frame


def find_parts(
    category: StagedCategory, settings: MaskSettings, run: Map, on_progress: OnProgress
) -> MaskReview:
    """Give every good image its object mask, and name the masks that look wrong."""
    good = [item.arrays for item in category.train]
    segmenter: Masker | None = Drawn.read(settings.file) if settings.file else None
    whole_frame = settings.method == "full"
    if settings.method == "auto":
        uncut = [item for item in good if _cut_out(item) is None]
        if uncut:
            (segmenter,) = run(_learn, [spread(spread(uncut, GLANCE_IMAGES), EVIDENCE_IMAGES)])
        if isinstance(segmenter, WholeFrame) and len(uncut) == len(good):
            whole_frame = True
            log.info(f"{category.name}: {segmenter.reason}; using the whole frame.")
    jobs = batched(good, PHOTOS_PER_JOB)
    results = run(partial(_mask_job, settings, segmenter), jobs)
    label = f"{category.name}: finding the part"
    areas = np.array(list(chain(*track(results, label, len(jobs), on_progress))))
    return _review(category, areas, whole_frame)


def object_mask(image: Image, settings: MaskSettings, segmenter: Masker | None) -> Mask:
    if segmenter:
        return segmenter(image)
    if settings.method in ("otsu", "threshold"):
        return _thresholded(as_grey(image), settings)
    return boxes(image.shape, [settings.region or (0, 0, 1, 1)])


def _learn(evidence: Sequence[Arrays]) -> Segmenter:
    return learn_segmenter([item.image() for item in evidence])


def _mask_job(
    settings: MaskSettings, segmenter: Masker | None, items: Sequence[Arrays]
) -> list[float]:
    areas = []
    for item in items:
        mask = _part_in(item, settings, segmenter)
        mask &= ~boxes(mask.shape, settings.exclude)
        item.keep_mask(mask)
        areas.append(int(np.count_nonzero(mask)) / mask.size)
    return areas


def _part_in(item: Arrays, settings: MaskSettings, segmenter: Masker | None) -> Mask:
    if settings.folder:
        return item.mask()
    if settings.method != "auto":
        return object_mask(item.image(), settings, segmenter)
    if (cut_out := _cut_out(item)) is not None:
        return cut_out
    found, opaque = object_mask(item.image(), settings, segmenter), item.opaque()
    return found if opaque is None else found & opaque


def _cut_out(item: Arrays) -> Mask | None:
    opaque = item.opaque()
    return opaque if opaque is not None and opaque.mean() < CUT_OUT_AREA else None


def _thresholded(grey: Image, settings: MaskSettings) -> Mask:
    """The paper's mask: threshold, then close."""
    level = settings.threshold
    if level is None:
        level = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[0]
    lighter = grey > level
    border = np.concatenate([lighter[0], lighter[-1], lighter[:, 0], lighter[:, -1]])
    side = settings.part or ("darker" if border.mean() > 0.5 else "lighter")
    kernel = disk(round(settings.close * np.sqrt(grey.size) / 256))
    return closed(lighter if side == "lighter" else ~lighter, kernel)


def _review(category: StagedCategory, areas: np.ndarray, whole_frame: bool) -> MaskReview:
    if not areas.any():
        raise DefectsmithError(
            f"{category.name}: every object mask is empty. Change `mask` in the recipe."
        )
    median = float(np.median(areas[areas > 0]))
    names = np.array([category.source.origin(item.photo) for item in category.train])
    is_unusual = (areas > median * UNUSUAL_AREA) | (areas < median / UNUSUAL_AREA)
    empty, unusual = names[areas == 0].tolist(), names[is_unusual & (areas > 0)].tolist()
    if empty:
        log.warning(f"{category.name}: no part found, so no defects are made on {some(empty)}.")
    if unusual:
        log.warning(
            f"{category.name}: masks unlike the rest: {some(unusual)}. See `synth preview`."
        )
    usable = [item.arrays for item, area in zip(category.train, areas, strict=True) if area]
    return MaskReview(whole_frame, usable, empty, unusual, median)
