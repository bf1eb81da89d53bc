"""Which mixes of evidence a category may try, and which of them synthetic defects speak for."""

import math
from collections.abc import Mapping

from ..settings import Mix, PatchSettings

LARGE = 640**2  # pixels; with more, a region holds too many different things for one Gaussian
FEW = 24  # scenes; fewer have not shown each feature in each place where it may lie
PLAINLY_ENOUGH = 0.7  # the ROC-AUC of the spot filter alone, from which a surface counts as even
CLEARLY_BETTER = 0.95  # the share of the first mix's errors that another may make, at most
FULLER_HEADS = {"head_width": 64, "steps": 1000, "crop_uses": 4}

PART = Mix(name="part", by_kind=0.2, head=0.9)
FEW_PHOTOS = Mix(name="few photos", by_kind=0.5, head=1.3)
SURFACE = Mix(name="surface", by_kind=0.5, dark=2.5, overall=2)
LARGE_FRAME = Mix(name="large frame", by_kind=1, dark=2.5, overall=0, peak_cells=4)
SMALL_MARKS = Mix(
    name="small marks", by_kind=1, head=3, head_margin=3, dark=1, overall=0, peak_cells=2
)
EVEN_SURFACE = Mix(name="even surface", forgiven=20, head=0.5, spots=6, overall=0, peak_cells=3)
# Never chosen: it only tells whether the surface is even.
SPOTS_ALONE = Mix(name="spots alone", density=0, head=0, spots=1, overall=0, peak_cells=2)

# Heads that have seen real defects deserve more say, and most where the densities know least.
WITH_EXAMPLES: dict[str, dict[str, float]] = {
    PART.name: {"head": 1.35},
    EVEN_SURFACE.name: {"head": 1.5},
    SURFACE.name: {"head": 3, "peak_cells": 4},
    FEW_PHOTOS.name: {"head": 3, "head_margin": 3, "peak_cells": 4},
    LARGE_FRAME.name: {"head": 3, "head_margin": 3},
}


def mixes_for(is_surface: bool, size: tuple[int, int], scenes: int) -> tuple[Mix, ...]:
    """The first is used unless the synthetic defects clearly say otherwise."""
    usual = SURFACE if is_surface else FEW_PHOTOS if scenes < FEW else PART
    mixes = (LARGE_FRAME, SMALL_MARKS) if math.prod(size) > LARGE else (usual,)
    by_kind = {"by_kind": mixes[0].by_kind}
    even = (mix.model_copy(update=by_kind) for mix in (EVEN_SURFACE, SPOTS_ALONE))
    return (*mixes, *even) if is_surface else mixes


def sized_for(settings: PatchSettings, size: tuple[int, int]) -> PatchSettings:
    """A large frame has many more cells to raise a false alarm, so its heads must learn better."""
    fuller = FULLER_HEADS if math.prod(size) > LARGE else {}
    unasked = {name: fuller[name] for name in fuller.keys() - settings.model_fields_set}
    return settings.model_copy(update=unasked)


def with_examples(settings: PatchSettings) -> PatchSettings:
    """Beside densities that know a part well, heads that know only the examples add mistakes."""
    mixes = tuple(mix.model_copy(update=WITH_EXAMPLES.get(mix.name)) for mix in settings.mixes)
    return settings.model_copy(update={"mixes": mixes, "example_heads": settings.mix != PART})


def choose(aurocs: Mapping[str, float]) -> str:
    """From each mix's ROC-AUC on synthetic defects, by name and in the order of `mixes_for`.

    Synthetic defects lie on the good photos' own grain, so they cannot reward a mix for bearing
    another. The mix that does is therefore taken wherever its filter is enough.
    """
    if aurocs.get(SPOTS_ALONE.name, 0) >= PLAINLY_ENOUGH:
        return EVEN_SURFACE.name
    first = next(iter(aurocs))
    errors = 1 - aurocs.get(SMALL_MARKS.name, 0)
    return SMALL_MARKS.name if errors < CLEARLY_BETTER * (1 - aurocs[first]) else first
