"""The one pipeline: draw a shape, fill it, alter it, and blend it onto the part."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice, repeat

import cv2
import numpy as np
from numpy.random import Generator

from ..dataset.schema import DrawnDefect, Window
from ..plumbing.errors import DefectsmithError
from ..plumbing.images import Floats, Image, Mask
from ..plumbing.morphology import closed, dilate, disk
from ..recipe.kinds import Blend, Defect, Effect, Shape
from ..recipe.schema import Settings
from .blends import ANTI_ALIASED, BLENDS
from .contents import CONTENTS, Site, Supplies
from .contrast import difference, standing_out
from .damage import DAMAGE
from .effects import apply_effect
from .optics import Optics
from .owners import Claim
from .part import Part
from .shapes import draw_cover, draw_shape

VISIBLE_CHANGE = 8  # grey levels
VISIBLE_SHARE = 0.15  # of the stencil
FAINTEST_CHANGE = 3  # grey levels; a smooth edge ends here, which keeps its mask tight
FAINTEST_COVER = 0.04
ATTEMPTS_PER_KIND = 25
ATTEMPTS_TO_STAND_OUT = 4
PICKS_TO_STAND_OUT = 20
ATTEMPTS = 300
SMALL_SHARE = 0.5  # of the defects, drawn near the recipe's `smallest_defect`

_FILLINGS = CONTENTS | DAMAGE
# Contents that can be made stronger. A moved surface would show a ghost of the old one.
_TONAL = {"stain", "tone", "dead", "gouge", "rust", "knot"}


@dataclass(frozen=True)
class Sample:
    image: Image
    mask: Mask
    defects: list[DrawnDefect]
    window: Window | None = None  # of its source, if it shows no more
    defect_type: str | None = None  # of the examples that it was made from
    claims: list[Claim] = field(default_factory=list)  # one for each defect


def make_sample(part: Part, settings: Settings, supplies: Supplies, rng: Generator) -> Sample:
    sample = Sample(part.image.copy(), np.zeros_like(part.mask), [])
    fewest, most = settings.defects_per_image
    wanted = rng.integers(fewest, most + 1)
    kinds = list(settings.defects.items())
    optics = Optics(part.image, rng)
    for _ in range(wanted):
        for kind, defect in islice(_attempts(kinds, rng), ATTEMPTS):
            if _paste(sample, part, kind, defect, supplies, optics, rng):
                break
    if not sample.defects:
        raise DefectsmithError(
            f"none of {ATTEMPTS} defects was visible. Add a stronger effect, or a larger size"
        )
    return sample


def _attempts(kinds: list[tuple[str, Defect]], rng: Generator) -> Iterator[tuple[str, Defect]]:
    for pick in count():
        kind, defect = kinds[_pick([defect.weight for _, defect in kinds], rng)]
        if pick >= PICKS_TO_STAND_OUT:  # this surface hides them all, and a sample needs a defect
            defect = defect.model_copy(update={"stand_out": 0})
        # A faint kind gets many tries, or redrawing would skew the recipe's weights.
        # One that the surface keeps hiding soon gives way to another.
        tries = ATTEMPTS_TO_STAND_OUT if defect.stand_out else ATTEMPTS_PER_KIND
        yield from repeat((kind, defect), tries)


def _paste(
    sample: Sample,
    part: Part,
    kind: str,
    defect: Defect,
    supplies: Supplies,
    optics: Optics,
    rng: Generator,
) -> bool:
    """Add one defect to the sample, unless it would not be seen."""
    shape = defect.shape[rng.integers(len(defect.shape))]
    width, height = _dimensions(defect, part, rng)
    angle = rng.uniform(*defect.rotation)
    y, x = part.point(rng, defect.place)
    window, cover = _centred(
        _cover(defect, shape, (width, height, angle), part, optics, rng), y, x, part
    )
    stencil = (cover > FAINTEST_COVER) & _allowed(part, window, defect)
    if not stencil.any():
        return False

    site = Site(
        part, window, stencil, cover, angle, supplies, defect.textures, defect.dark_share, optics
    )
    content, stencil = _FILLINGS[defect.content](site, rng)
    if not stencil.any():
        return False
    effects = defect.effects or _NO_EFFECT
    effect = effects[_pick([effect.weight for effect in effects], rng)]
    try:
        content, amount = apply_effect(effect, content, part.scale, rng)
    except DefectsmithError:  # it passed the recipe's check, so another patch will suit it
        return False
    opacity = rng.uniform(*defect.opacity) if defect.blend == "transparent" else 1.0
    if not _blend_in(sample, _trimmed(site, stencil, defect.blend), content, defect, opacity):
        return False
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
            defect_class=defect.defect_class or kind,
        )
    )
    return True


def _cover(
    defect: Defect,
    shape: Shape,
    box: tuple[float, float, float],
    part: Part,
    optics: Optics,
    rng: Generator,
) -> Floats:
    if defect.blend in ANTI_ALIASED:
        return optics.blurred(draw_cover(shape, *box, part.scale, rng))
    return draw_shape(shape, *box, part.scale, rng).astype(np.float32)


def _trimmed(site: Site, stencil: Mask, blend: Blend) -> Site:
    """Where an outline cuts a smooth shape short, it fades out too, or the cut would show steps."""
    cover, cut_off = site.cover, (site.cover > FAINTEST_COVER) & ~stencil
    if blend in ANTI_ALIASED and cut_off.any():
        cover = cover * (1 - 2 * cv2.blur(cut_off.astype(np.float32), (3, 3))).clip(0)
    return replace(site, stencil=stencil, cover=cover)


def _blend_in(sample: Sample, site: Site, content: Image, defect: Defect, opacity: float) -> bool:
    """Change the sample's pixels and its mask, unless the change would not be seen."""
    before, is_smooth = sample.image[site.window], defect.blend in ANTI_ALIASED
    blended = BLENDS[defect.blend](before, content, site, opacity)
    after = standing_out(before, blended, site, defect.stand_out, defect.content in _TONAL)
    if after is None:
        return False
    change = difference(after, before if is_smooth else site.under) * site.stencil
    needed = max(
        defect.min_pixels * site.part.scale, VISIBLE_SHARE * np.count_nonzero(site.stencil)
    )
    if np.count_nonzero(change >= VISIBLE_CHANGE) < needed:
        return False
    # Pixels that match by chance inside a defect still belong to it.
    mask = closed(change >= (FAINTEST_CHANGE if is_smooth else 1), disk(3)) & site.stencil
    shown = mask
    if (sample.mask[site.window] & mask).any():
        # An earlier defect is hidden once half of its change is gone. A stain leaves it showing.
        shown = difference(after, before) >= difference(before, site.under) / 2
    sample.claims.append(Claim(site.window, mask, shown))
    before[mask] = after[mask]
    sample.mask[site.window] |= mask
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


def _centred(stencil: Floats, y: int, x: int, part: Part) -> tuple[tuple[slice, slice], Floats]:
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
