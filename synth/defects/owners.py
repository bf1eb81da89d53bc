"""Deciding which of a sample's defects each pixel belongs to, where they overlap."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..dataset.labels import CRUMB
from ..plumbing.images import Mask

LEAST_LEFT = 0.1  # of a defect's pixels; with fewer it is only a rim around the one that hides it


class Claim(NamedTuple):
    """The pixels that one defect changed, in a window of the sample."""

    window: tuple[slice, slice]
    mask: Mask
    shown: Mask  # where it shows more than any earlier defect


def settle(claims: Sequence[Claim], mask: Mask) -> tuple[list[int], NDArray]:
    """The claims that can still be seen, and for each marked pixel its place in that list."""
    owners, bins = np.zeros(mask.shape, np.uint8), len(claims) + 1
    for number, claim in enumerate(claims, 1):
        here = owners[claim.window]
        taken = claim.mask
        if (under := here[claim.mask]).any():
            # An overlap goes to one defect as a whole, or both masks would be speckled.
            won = np.bincount(here[claim.mask & claim.shown], minlength=bins)
            gives_way = 2 * won >= np.bincount(under, minlength=bins)
            gives_way[0] = True
            taken = claim.mask & gives_way[here]
        here[taken] = number

    seen = []
    for number, claim in enumerate(claims, 1):
        shares = np.bincount(owners[claim.window][claim.mask], minlength=bins)
        left, shares[number] = shares[number], 0
        if shares.any() and left <= max(CRUMB, LEAST_LEFT * (left + shares.sum())):
            owners[owners == number] = shares.argmax()
        else:
            seen.append(number)
    return [number - 1 for number in seen], np.searchsorted(seen, owners[mask])
