"""Laying a real defect's change onto a good part, in that part's own light and grain."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from ..dataset.schema import TRANSPLANT, DrawnDefect
from ..defects.contrast import difference
from ..defects.optics import clouds, per_channel, percentile
from ..defects.owners import Claim
from ..defects.paste import Sample
from ..plumbing.images import Floats, Image, Mask
from .donors import Donor
from .matching import Spot
from .placing import Host, is_fixed, place
from .tones import depth, smooth, to_pixels, to_tones, with_channels
from .warps import Fall, Warp, piece_of, warped

DARING = (1, 1, 0.8, 0.6, 0.3)  # of each attempt
STRENGTH = (0.8, 1.6)
UNION_SHARE = 0.3  # of further defects, which join the one before
WIDEST_FADE = 14.0  # pixels
FAINTEST = 0.65  # of the real defect's contrast
LEAST_CHANGE = 0.015  # in tones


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
    fall = warped(donor, warp, spot, sample.mask.shape, rng)
    if not fall:
        return False
    window = fall.window
    cover = fall.cover() if is_fixed(donor) else piece_of(fall.cover(), donor, warp, rng)
    mask = (cover > 0.45) & ~host.part.excluded[window]
    area = np.count_nonzero(mask)
    # A second change to one structure would be laid on a surface that is no longer there.
    if area < 2 or (donor.bound > 0.5 and np.count_nonzero(sample.mask[window] & mask) > area / 3):
        return False
    on_part = np.count_nonzero(mask & host.part.mask[window])
    if on_part < donor.on_part * area and not is_fixed(donor):
        return False
    strength = math.exp(max(1 - 1.5 * donor.bound, 0) * rng.uniform(*np.log(STRENGTH)))
    before, so_far = host.part.image[window], sample.image[window]
    under = to_tones(before)
    after = to_pixels(_blended(under, fall, mask, donor.bound, strength, rng))
    if not _shows(under, after, mask, donor):
        return False
    shown = mask
    if (sample.mask[window] & mask).any():
        # Where two defects overlap the stronger shows, as their sum would be unlike either.
        shown = mask & (difference(before, after) >= difference(before, so_far))
    cv2.copyTo(after, shown.view(np.uint8), so_far)
    sample.mask[window] |= mask
    sample.claims.append(Claim(window, mask, shown))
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


def _shows(under: Floats, after: Image, mask: Mask, donor: Donor) -> bool:
    """A piece may hold only the loose margin of a mask, and a change may be lost in a highlight."""
    change = cv2.absdiff(to_tones(after), under).reshape(mask.size, -1)
    change = change.compress(mask.ravel(), axis=0)
    return percentile(change, 80) >= max(FAINTEST * donor.look.contrast, LEAST_CHANGE)


def _blended(
    under: Floats, fall: Fall, mask: Mask, bound: float, strength: float, rng: Generator
) -> Floats:
    channels = under.shape[2]
    clean, change = (with_channels(np.atleast_3d(tones), channels) for tones in fall.tones())
    inward = depth(mask)
    radius = float(inward.max())
    fade = np.minimum(inward / min(0.7 + 0.15 * (1 - 0.75 * bound) * radius, WIDEST_FADE), 1)
    # Where the defect is opaque, the host's detail gives way to the donor's. Its light stays.
    # An enlarged defect has no fine grain of its own, so it keeps the host's.
    gap = clean - (smooth(under, 0.6 * fall.scale) if fall.scale > 1.3 and bound < 0.5 else under)
    detail = gap - _light(gap, mask, bound, 2 * int(radius + 3 + 12 * bound) + 1)
    hidden = np.maximum(fall.opacity(), min(1.5 * bound, 1) ** 2)
    uneven = strength * (1 + 0.12 * max(1 - 1.5 * bound, 0) * clouds(mask.shape, 4, rng))
    # Strength varies the lightness alone, or it would invent colours.
    lighter = (uneven - 1) * cv2.transform(change, np.full((1, channels), 1 / channels))
    hidden, lighter, fade = (per_channel(field, under) for field in (hidden, lighter, fade))
    return under + fade * (hidden * detail + change + lighter)


def _light(gap: Floats, mask: Mask, bound: float, side: int) -> Floats:
    """The broad share of the gap between the donor's tones and the host's."""
    if not bound:
        return cv2.blur(gap, (side, side)).reshape(gap.shape)
    # A structure never lines up exactly, so the light is then judged from around it.
    trust = 1 - np.float32(0.98 * min(2 * bound, 1)) * mask
    trusted = cv2.blur(gap * per_channel(trust, gap), (side, side)).reshape(gap.shape)
    return trusted / per_channel(cv2.blur(trust, (side, side)), gap)
