"""Giving every example a mask: the user's own, a refined box, or a proposal."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ..plumbing.errors import some
from ..plumbing.jobs import spread
from ..plumbing.morphology import Regions
from ..plumbing.progress import log
from ..source.arrays import Arrays
from ..source.staging import Staged, StagedCategory
from .donors import Layout
from .outlines import within_box
from .proposing import Proposer

COMPARED_GOODS = 32


def mark_examples(
    category: StagedCategory, goods: Sequence[Arrays], layout: Layout
) -> tuple[StagedCategory, list[Staged]]:
    """The category with the examples that have a mask, and the examples that were dropped."""
    proposer = cache(lambda: Proposer([a.image() for a in spread(goods, COMPARED_GOODS)], layout))
    kept, dropped = [], []
    for item in category.examples:
        if item.photo.mask:
            kept.append(_refined(item) if item.photo.mask.is_boxes else item)
        elif (proposal := proposer().propose(item.arrays.image())).is_credible:
            item.arrays.keep_mask(proposal.mask)
            kept.append(replace(item, is_proposed=True))
        else:
            dropped.append(item)

    name, origin = category.name, category.source.origin
    if proposed := [origin(item.photo) for item in kept if item.is_proposed]:
        log.info(f"{name}: masks were proposed for {some(proposed)}. See `synth preview`.")
    if dropped:
        log.warning(
            f"{name}: no defect stands out in {some(origin(item.photo) for item in dropped)}, so "
            "they are not used as examples. Put a mask or a box beside each."
        )
    if empty := [origin(item.photo) for item in kept if not item.arrays.mask().any()]:
        log.warning(
            f"{name}: the examples {some(empty)} lose their defects at the working size or to "
            "the crop. Set `smallest_defect`, or `crop: false`."
        )
    return replace(category, examples=kept), dropped


def _refined(item: Staged) -> Staged:
    image, drawn = item.arrays.image(), item.arrays.mask()
    regions, mask = Regions(drawn), np.zeros_like(drawn)
    for label in range(1, len(regions.areas)):
        box = regions.labels == label
        found = within_box(image, box)
        mask |= box if found is None else found
    item.arrays.keep_mask(mask)
    return replace(item, is_proposed=not np.array_equal(mask, drawn))
