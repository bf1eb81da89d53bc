"""The one pipeline: draw a shape, fill it, alter it, and blend it onto the part."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from ..dataset.schema import DrawnDefect, Window
from ..plumbing.errors import DefectsmithError
from ..plumbing.images import Image, Mask, brightest_channel
from ..plumbing.morphology import closed, dilate, disk
from ..recipe.schema import Defect, Effect, Settings
from .blends import BLENDS
from .contents import CONTENTS, Site, Supplies
from .effects import apply_effect
from .part import Part
from .shapes import draw_shape

VISIBLE_CHANGE = 8  # grey levels
VISIBLE_SHARE = 0.15  # of the stencil
VISIBLE_PIXELS = 6  # at size 256
ATTEMPTS_PER_KIND = 25
ATTEMPTS = 300
SMALL_SHARE = 0.5  # of the defects, drawn near the recipe's `smallest_defect`


@dataclass(frozen=True)
class Sample:
    image: Image
    mask: Mask
    defects: list[DrawnDefect]
    window: Window | None = None  # of its source, if it shows no more


def make_sample(part: Part, settings: Settings, supplies: Supplies, rng: Generator) -> Sample:
    sample = Sample(part.image.copy(), np.zeros_like(part.mask), [])
    fewest, most = settings.defects_per_image
    wanted = rng.integers(fewest, most + 1)
    kinds = list(settings.defects.items())
    for _ in range(wanted):
        for attempt in range(ATTEMPTS):
            # A faint kind gets many tries, or redrawing would skew the recipe's weights.
            if attempt % ATTEMPTS_PER_KIND == 0:
                kind, defect = kinds[_pick([defect.weight for _, defect in kinds], rng)]
            if _paste(sample, part, kind, defect, supplies, rng):
                break
    if not sample.defects:
        raise DefectsmithError(
            f"none of {ATTEMPTS} defects was visible. Add a stronger effect, or a larger size"
        )
    return sample


def _paste(
    sample: Sample, part: Part, kind: str, defect: Defect, supplies: Supplies, rng: Generator
) -> bool:
    """Add one defect to the sample, unless it would not be seen."""
    shape = defect.shape[rng.integers(len(defect.shape))]
    width, height = _dimensions(defect, part, rng)
    angle = rng.uniform(*defect.rotation)
    y, x = part.point(rng, defect.place)
    window, stencil = _centred(draw_shape(shape, width, height, angle, part.scale, rng), y, x, part)
    stencil = stencil & _allowed(part, window, defect)
    if not stencil.any():
        return False

    site = Site(part, window, stencil, angle, supplies, defect.textures)
    content, stencil = CONTENTS[defect.content](site, rng)
    if not stencil.any():
        return False
    effects = defect.effects or _NO_EFFECT
    effect = effects[_pick([effect.weight for effect in effects], rng)]
    try:
        content, amount = apply_effect(effect, content, part.scale, rng)
    except DefectsmithError:  # it passed the recipe's check, so another patch will suit it
        return False
    opacity = rng.uniform(*defect.opacity) if defect.blend == "transparent" else 1.0
    blended = BLENDS[defect.blend](sample.image[window], content, stencil, opacity)

    change = cv2.absdiff(blended, site.under)
    change = (change if change.ndim == 2 else brightest_channel(change)) * stencil
    needed = max(VISIBLE_PIXELS * part.scale, VISIBLE_SHARE * np.count_nonzero(stencil))
    if np.count_nonzero(change >= VISIBLE_CHANGE) < needed:
        return False
    # Pixels that match by chance inside a defect still belong to it.
    mask = closed(change > 0, disk(3)) & stencil
    sample.image[window][mask] = blended[mask]
    sample.mask[window] |= mask
    sample.defects.append(
        DrawnDefect(
            kind=kind,
            shape=shape,
            content=defect.content,
            effect=effect.name or effect.type,
            amount=round(amount, 4),
            blend=defect.blend,
            opacity=round(opacity, 3),
            x=x,
            y=y,
            width=round(width, 1),
            height=round(height, 1),
            angle=round(angle, 1),
        )
    )
    return True


_NO_EFFECT = (Effect(type="none"),)


def _pick(weights: Sequence[float], rng: Generator) -> int:
    totals = np.cumsum(weights)
    return int(totals.searchsorted(rng.random() * totals[-1], side="right"))


def _dimensions(defect: Defect, part: Part, rng: Generator) -> tuple[float, float]:
    if defect.width and defect.height:
        return rng.uniform(*defect.width) * part.scale, rng.uniform(*defect.height) * part.scale
    size, aspect = (
        math.exp(rng.uniform(math.log(low), math.log(high)))
        for low, high in (defect.size, defect.aspect)
    )
    extent, stretch = size * math.sqrt(len(part.inside)), math.sqrt(aspect)
    if part.smallest and rng.random() < SMALL_SHARE:
        extent = min(extent, part.smallest * 3 ** rng.random())
    return extent * stretch, extent / stretch


def _centred(stencil: Mask, y: int, x: int, part: Part) -> tuple[tuple[slice, slice], Mask]:
    """The window of the frame under a stencil centred here, and the stencil cropped to it."""
    top, left = y - stencil.shape[0] // 2, x - stencil.shape[1] // 2
    rows = slice(max(top, 0), min(top + stencil.shape[0], part.mask.shape[0]))
    columns = slice(max(left, 0), min(left + stencil.shape[1], part.mask.shape[1]))
    cropped = stencil[
        rows.start - top : rows.stop - top, columns.start - left : columns.stop - left
    ]
    return (rows, columns), cropped


def _allowed(part: Part, window: tuple[slice, slice], defect: Defect) -> Mask:
    allowed = part.mask[window]
    if defect.place == "anywhere":
        allowed = np.ones_like(allowed)
    elif defect.spill:
        allowed = dilate(allowed, disk(2 * round(defect.spill * part.scale)))
    return allowed & ~part.excluded[window]
