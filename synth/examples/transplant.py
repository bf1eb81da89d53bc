"""Laying a real defect's change onto a good part, in that part's own light and grain."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from ..dataset.schema import TRANSPLANT, DrawnDefect
from ..defects.contrast import difference
from ..defects.optics import clouds, per_channel
from ..defects.paste import Sample
from ..plumbing.images import Floats, Image, Mask
from .donors import Donor
from .matching import Spot
from .placing import Host, is_fixed, place
from .tones import depth, to_pixels, to_tones, with_channels
from .warps import Warp, piece_of, warped

DARING = (1, 1, 0.8, 0.6, 0.3)  # of each attempt
STRENGTH = (0.65, 1.35)
UNION_SHARE = 0.3  # of further defects, which join the one before
WIDEST_FADE = 4.0  # pixels
VISIBLE_CHANGE, VISIBLE_SHARE = 4, 0.1  # grey levels, and of the mask


def transplant(donors: Sequence[Donor], host: Host, rng: Generator) -> Sample:
    """A sample with as many of these defects as find a place, which may be none."""
    sample = Sample(host.part.image.copy(), np.zeros_like(host.part.mask), [], host.window)
    last = None
    for donor in donors:
        for daring in DARING:
            beside = last if rng.random() < UNION_SHARE else None
            placed = place(donor, host, daring, beside, rng)
            if placed and _add(sample, donor, host, *placed, rng):
                last = placed[1]
                break
        if sample.defects and is_fixed(donor):
            break
    return sample


def _add(sample: Sample, donor: Donor, host: Host, warp: Warp, spot: Spot, rng: Generator) -> bool:
    fallen = warped(donor, warp, spot, sample.mask.shape, rng)
    if not fallen:
        return False
    window, layers = fallen
    cover = layers[..., -1] if is_fixed(donor) else piece_of(layers[..., -1], donor, warp, rng)
    mask = (cover > 0.45) & ~host.part.excluded[window]
    area = np.count_nonzero(mask)
    # A second change to one structure would be laid on a surface that is no longer there.
    if area < 2 or (donor.bound > 0.5 and np.count_nonzero(sample.mask[window] & mask) > area / 3):
        return False
    if donor.bound < 0.3 and np.count_nonzero(mask & host.part.mask[window]) < donor.on_part * area:
        return False
    strength = math.exp((1 - 0.8 * donor.bound) * rng.uniform(*np.log(STRENGTH)))
    before = sample.image[window]
    after = _blended(before, layers, mask, donor.bound, warp.scale, strength, rng)
    if np.count_nonzero(difference(before, after)[mask] >= VISIBLE_CHANGE) < VISIBLE_SHARE * area:
        return False
    cv2.copyTo(after, mask.view(np.uint8), before)
    sample.mask[window] |= mask
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    sample.defects.append(
        DrawnDefect(
            kind=TRANSPLANT,
            shape="example",
            content="example",
            effect="none",
            amount=round(warp.scale, 4),
            blend=TRANSPLANT,
            opacity=round(strength, 3),
            x=window[1].start + x + width // 2,
            y=window[0].start + y + height // 2,
            width=width,
            height=height,
            angle=round(math.degrees(spot.angle) % 360, 1),
            defect_class=donor.defect_type,
            example=donor.example,
        )
    )
    return True


def _blended(
    before: Image,
    layers: Floats,
    mask: Mask,
    bound: float,
    scale: float,
    strength: float,
    rng: Generator,
) -> Image:
    under, count = to_tones(before), layers.shape[2] // 2 - 1
    clean, change = (
        with_channels(np.ascontiguousarray(layers[..., n : n + count]), under.shape[2])
        for n in (0, count)
    )
    inward = depth(mask)
    radius = float(inward.max())
    fade = np.minimum(inward / min(1.1 + 0.2 * radius, WIDEST_FADE), 1)
    # Where the defect is opaque, the host's detail gives way to the donor's. Its light stays.
    gap, side = clean - under, 2 * int(radius + 3 + 12 * bound) + 1
    detail = gap - cv2.blur(gap, (side, side)).reshape(gap.shape)
    # An enlarged defect has no fine grain of its own, so it keeps more of the host's.
    hidden = np.maximum(layers[..., -2] / max(scale, 1) ** 2, bound**2)
    uneven = strength * (1 + 0.12 * (1 - bound) * clouds(mask.shape, 4, rng))
    hiding, changing = (np.atleast_3d(per_channel(fade * f, before)) for f in (hidden, uneven))
    return to_pixels(under + hiding * detail + changing * change)
