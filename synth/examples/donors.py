"""Taking a real defect apart: the clean surface that it hides, and how it departs from that."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ..plumbing.images import Floats, Mask
from ..plumbing.morphology import Regions, around, dilate, disk
from .looks import Look
from .matching import Pattern, Points, Spot, Surface, points_of, pose_of, some_of
from .overlay import motion_to, moved
from .tones import depth, filled, magnitude, smooth, to_pixels, to_tones, with_channels

JOINED_WITHIN = 9  # pixels; marks this close are one defect
MOST_PER_PHOTO = 6
POINTS = 72  # at which surroundings are compared
CLEAN_MATCHES = 3
SEARCH_TRIES = 190
DONORS_KEPT = 32  # in memory, by each worker


@dataclass(frozen=True)
class Good:
    surface: Surface
    mask: Mask


@dataclass(frozen=True)
class Layout:
    """How a category's parts lie in their frames."""

    is_texture: bool
    turns: bool


class Layers(NamedTuple):
    clean: Floats  # the tones that the defect hides
    change: Floats  # to those tones
    opacity: Floats
    cover: Floats  # the mask


@dataclass(frozen=True, eq=False)
class Donor:
    """One real defect, ready to be transplanted. Every job is sent it, so its pixels are a file."""

    example: str
    defect_type: str
    file: str
    centre: complex  # in its layers
    hull: Points  # around its mask, from the centre
    size: complex  # its length and width
    axis: float  # the direction of its length
    pattern: Pattern  # of the clean surface under and around it
    grain: complex
    home: Spot  # relative to the part's pose, or for a texture in fractions of the frame
    bound: float  # from 0 for a mark on a plain surface, to 1 for a change to the part's structure
    on_part: float  # the least share of a transplant that must lie on the part
    look: Look

    @cached_property
    def boldness(self) -> float:
        """Of its surroundings."""
        return float(self.pattern.tones.var(axis=0).mean())


@lru_cache(DONORS_KEPT)  # by donor, since a later run may write another to the same file
def layers_of(donor: Donor) -> Layers:
    with Path(donor.file).open("rb") as file:
        return Layers(*(np.load(file) for _ in Layers._fields))


def separate(mask: Mask) -> list[Mask]:
    """A photo's defects, largest first."""
    regions = Regions(dilate(mask, disk(JOINED_WITHIN)))
    areas = regions.overlap(mask)
    largest = np.argsort(-areas, kind="stable")[:MOST_PER_PHOTO]
    return [mask & (regions.labels == label) for label in largest if areas[label]]


def make_donor(
    names: tuple[str, str],
    photo: Surface,
    masks: tuple[Mask, Mask],
    goods: Sequence[Good],
    layout: Layout,
    file: Path,
) -> Donor:
    """`names` are the example's and its type's; `masks` this defect's and all of the photo's."""
    rng, (own, marked) = np.random.default_rng(0), masks
    margin = int(np.clip(0.3 * math.sqrt(np.count_nonzero(own)), 9, 20))
    window = around(own, margin)
    corner = complex(window[1].start, window[0].start)
    mask, known = own[window], ~dilate(marked[window], disk(3))
    near = depth(~mask) <= margin
    ring = near & known if (near & known).any() else near
    centre = complex(points_of(mask).mean())
    at_edge = bool(np.count_nonzero(own[2:-2, 2:-2]) < np.count_nonzero(own))

    points = rng.choice(points_of(ring), 2 * POINTS)
    outside = Pattern(points - centre, photo.tones_at(points[None] + corner, False)[0], False)
    found = [(_find(outside, centre + corner, photo, good, layout, rng), good) for good in goods]
    found.sort(key=lambda match: match[0].misfit)
    seen = to_tones(photo.image[window])
    twins = [_seen_from(spot, good, centre, seen.shape) for spot, good in found[:CLEAN_MATCHES]]
    structure = _shared(seen, np.mean(twins, axis=0), ring)
    clean = structure + filled(seen - structure, known)
    change, opacity = _change(seen - clean, mask, ring)
    with file.open("wb") as stream:
        for layer in (clean, change, opacity[..., 0], mask):
            np.save(stream, layer.astype(np.float32))

    whole = photo.image.copy()
    whole[window][~known] = to_pixels(clean)[~known]
    healed = Surface(whole)
    size, axis = _extent(mask)
    part_area = int(np.count_nonzero(found[0][1].mask))
    return Donor(
        *names,
        file=str(file),
        centre=centre,
        hull=cv2.convexHull(cv2.findNonZero(mask.view(np.uint8))).reshape(-1, 2) @ (1, 1j) - centre,
        size=size,
        axis=axis,
        pattern=_pattern(healed, own, margin, centre + corner, at_edge, rng),
        grain=complex(healed.grain_at(points + corner).mean()),
        home=_home(*found[0], centre + corner, own.shape, layout),
        bound=0 if layout.is_texture else _bound(structure, change, mask),
        on_part=0.8 * _share_on_part(mask, centre, *found[0]),
        look=Look.of(whole, photo.image, own, part_area),
    )


def _find(
    pattern: Pattern, at: complex, photo: Surface, good: Good, layout: Layout, rng: Generator
) -> Spot:
    """The place on a good photo that is most like the defect's."""
    angle = 0.0
    if layout.is_texture:
        starts = some_of(np.flatnonzero(good.mask), good.mask.shape[1], 4 * SEARCH_TRIES, rng)
    else:
        if layout.turns:
            motion = motion_to(photo.image, good.surface.image, True)
            at, angle = complex(*motion @ (at.real, at.imag, 1)), math.atan2(*motion[::-1, 0])
        moves = 0.02 * math.sqrt(good.mask.size) * rng.standard_normal((2, SEARCH_TRIES))
        starts = at + moves[0] + 1j * moves[1]
    angles = np.full(len(starts), angle)
    spot = pattern.best(good.surface, starts, angles)
    return pattern.settled(good.surface, spot, (5, 3, 1.5, 0.7), 48, rng)


def _seen_from(spot: Spot, good: Good, centre: complex, shape: tuple[int, ...]) -> Floats:
    """A good photo's tones, laid over the defect's window."""
    turn = cmath.exp(1j * spot.angle)
    start = spot.at - turn * centre
    motion = np.array([[turn.real, -turn.imag, start.real], [turn.imag, turn.real, start.imag]])
    return with_channels(to_tones(moved(good.surface.image, motion, shape)), shape[2])


def _shared(seen: Floats, twin: Floats, ring: Mask) -> Floats:
    """The good photos' tones, as far as their detail foretells the example's. Grain does not."""
    own, other = (smooth(t, 0.8) - filled(smooth(t, 5), ring) for t in (seen, twin))
    own, other = own[ring].ravel(), other[ring].ravel()
    agreement = own @ other / math.sqrt((own @ own) * (other @ other) + 1e-9)
    return twin * np.float32(np.clip((agreement - 0.4) / 0.35, 0, 1))


def _change(difference: Floats, mask: Mask, ring: Mask) -> tuple[Floats, Floats]:
    """The difference without the donor's grain, and how far the defect hides what lies under it."""
    grain = float(np.median(magnitude(difference)[ring])) + 0.004
    strength = np.sqrt(smooth(magnitude(difference) ** 2, 1))
    # A faint defect is no more than the grain around it, and must keep its own strongest part.
    floor = min(1.5 * grain, 0.5 * float(np.percentile(strength[mask], 90))) + 1e-6
    opacity = ((strength - floor) / (1.5 * floor)).clip(0, 1)[..., None]
    return opacity * difference + (1 - opacity) * smooth(difference, 1.5), opacity


def _bound(structure: Floats, change: Floats, mask: Mask) -> float:
    """How much of the change is the loss of what a good part has there."""
    detail = magnitude(structure - smooth(structure, 2 + float(depth(mask).max()) / 2))[mask]
    share = math.sqrt(np.mean(detail**2) / (np.mean(magnitude(change)[mask] ** 2) + 1e-6))
    return float(np.clip((share - 0.2) / 0.4, 0, 1))


def _share_on_part(mask: Mask, centre: complex, spot: Spot, good: Good) -> float:
    points = spot.at + cmath.exp(1j * spot.angle) * (points_of(mask) - centre)
    rows = points.imag.astype(int).clip(0, good.mask.shape[0] - 1)
    return float(good.mask[rows, points.real.astype(int).clip(0, good.mask.shape[1] - 1)].mean())


def _extent(mask: Mask) -> tuple[complex, float]:
    points = points_of(mask) - points_of(mask).mean()
    axis = float(np.angle((points**2).sum())) / 2
    upright = points * cmath.exp(-1j * axis)
    return complex(np.ptp(upright.real) + 1, np.ptp(upright.imag) + 1), axis


def _pattern(
    healed: Surface, mask: Mask, margin: int, centre: complex, at_edge: bool, rng: Generator
) -> Pattern:
    beyond = margin // 2 if at_edge else 0
    near = dilate(np.pad(mask, beyond), disk(2 * margin))
    points = rng.choice(points_of(near), POINTS) - complex(beyond, beyond)
    tones = healed.tones_at(points[None], at_edge)[0]
    return Pattern(points - centre, tones, at_edge)


def _home(spot: Spot, good: Good, at: complex, shape: tuple[int, ...], layout: Layout) -> Spot:
    if layout.is_texture:
        return Spot(complex(at.real / shape[1], at.imag / shape[0]), 0, spot.misfit)
    pose = pose_of(good.mask, layout.turns)
    offset = (spot.at - pose.at) * cmath.exp(-1j * pose.angle)
    return Spot(offset, spot.angle - pose.angle, spot.misfit)
