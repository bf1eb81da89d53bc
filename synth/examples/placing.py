"""Choosing where on a good part a transplant goes, and which way it points."""

import cmath
import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ..dataset.schema import Window
from ..defects.part import Part
from ..plumbing.images import Mask
from .donors import Donor, Layout
from .matching import Pattern, Spot, Surface, pose_of, some_of
from .warps import Warp

CLEAR_GRAIN = 0.25
MISFIT_TIMES, MISFIT_SLACK = 2.0, 0.005  # allowed, against the best that any good photo gave
ROUND_TIMES = 1.5  # the misfit at home, for a place around the centre that is as good
LARGE = 0.45  # a defect's size; with this much of the part's structure, it can only stay in place


@dataclass(frozen=True)
class Whereabouts:
    """How a part lies in its whole frame."""

    pose: Spot
    frame: tuple[int, ...]
    is_texture: bool

    @classmethod
    def of(cls, part: Mask, layout: Layout) -> "Whereabouts":
        pose = Spot(0, 0) if layout.is_texture else pose_of(part, layout.turns)
        return cls(pose, part.shape, layout.is_texture)

    def home(self, donor: Donor) -> Spot:
        """The place on this part where the real defect lay on its own."""
        own = donor.home
        if self.is_texture:
            return Spot(complex(own.at.real * self.frame[1], own.at.imag * self.frame[0]), 0)
        at = self.pose.at + own.at * cmath.exp(1j * self.pose.angle)
        return Spot(at, own.angle + self.pose.angle)


@dataclass(frozen=True)
class Host:
    """The good part, or the window of it, that takes transplants."""

    part: Part
    surface: Surface
    whereabouts: Whereabouts
    window: Window | None

    def home(self, donor: Donor) -> Spot:
        home = self.whereabouts.home(donor)
        corner = complex(self.window.x, self.window.y) if self.window else 0
        return Spot(home.at - corner, home.angle)


def is_fixed(donor: Donor) -> bool:
    return donor.bound > 0.5 and donor.look.size > LARGE


def place(
    donor: Donor, host: Host, daring: float, beside: Spot | None, rng: Generator
) -> tuple[Warp, Spot] | None:
    """A shape and a spot whose surroundings match. With little `daring`, it stays near home."""
    freedom = daring * (0.08 if is_fixed(donor) else 1 - 0.7 * donor.bound)
    warp = Warp.draw(donor, freedom, math.sqrt(len(host.part.inside)), rng)
    stays = is_fixed(donor) or rng.random() > daring * (0.9 - 0.2 * donor.bound)
    if not stays and rng.random() < 0.5:
        warp = warp.mirrored(donor.axis if _is_square(donor) else cmath.phase(donor.grain) / 2)
    pattern = Pattern(warp(donor.pattern.points), donor.pattern.tones, donor.pattern.sees_edge)
    if stays:
        spot = _at_home(donor, pattern, host, rng)
    else:
        spot = _anywhere(donor, pattern, host, beside, rng)
    steps = (4, 2, 1) if donor.bound > 0.3 else (3,)
    spot = pattern.settled(host.surface, spot, steps, 24, rng)
    if spot.misfit > _allowed(donor) / (daring if stays else 1):
        return None
    return warp, Spot(spot.at, spot.angle + _swerve(donor, freedom, rng))


def _allowed(donor: Donor) -> float:
    """Bold surroundings never match as closely as plain ones."""
    return MISFIT_TIMES * donor.home.misfit + MISFIT_SLACK + 0.07 * donor.boldness


def _at_home(donor: Donor, pattern: Pattern, host: Host, rng: Generator) -> Spot:
    """A round part is the same all the way around its centre, and so has many homes."""
    home, turn = host.home(donor), rng.uniform(0, 2 * math.pi)
    own = pattern.settled(host.surface, home, (6,), 40, rng)
    if host.whereabouts.is_texture:
        return own
    arm = donor.home.at * cmath.exp(1j * host.whereabouts.pose.angle)
    turned = Spot(home.at + arm * (cmath.exp(1j * turn) - 1), home.angle + turn)
    turned = pattern.settled(host.surface, turned, (4,), 24, rng)
    return turned if turned.misfit < min(ROUND_TIMES * own.misfit, _allowed(donor)) else own


def _anywhere(
    donor: Donor, pattern: Pattern, host: Host, beside: Spot | None, rng: Generator
) -> Spot:
    """The best of a few spots: few, so that a plain surface gets defects all over."""
    part, tries = host.part, 16 + int(110 * max(donor.bound, pattern.sees_edge))
    at = some_of(part.inside, part.mask.shape[1], tries, rng)
    moves = rng.standard_normal(tries) + 1j * rng.standard_normal(tries)
    if beside:
        at = beside.at + 0.4 * donor.size.real * moves
    elif pattern.sees_edge:
        at[::2] = some_of(part.outline, part.mask.shape[1], len(at[::2]), rng)
        at[::2] += 0.3 * donor.size.real * moves[::2]
    if _is_square(donor):
        angles = host.home(donor).angle + math.pi * rng.integers(2, size=tries)
    elif abs(donor.grain) > CLEAR_GRAIN:
        angles = np.angle(host.surface.grain_at(at) * donor.grain.conjugate()) / 2
        angles = angles + math.pi * rng.integers(2, size=tries)
    else:
        angles = host.home(donor).angle + math.pi / 2 * rng.integers(4, size=tries)
    return pattern.best(host.surface, at, angles)


def _is_square(donor: Donor) -> bool:
    """Whether it is a line along the frame, as a thread or a split is in what is fed through."""
    is_line = donor.size.real > 4 * donor.size.imag
    return is_line and donor.bound < 0.3 and abs(math.sin(2 * donor.axis)) < 0.3


def _swerve(donor: Donor, freedom: float, rng: Generator) -> float:
    """A mark that ran along the grain or lay on an edge keeps its direction. Others turn freely."""
    is_along = abs(math.cos(donor.axis - cmath.phase(donor.grain) / 2)) < 0.35
    is_held = _is_square(donor) or (is_along and donor.size.real > 1.8 * donor.size.imag)
    if is_held or donor.pattern.sees_edge or donor.bound > 0.3 or rng.random() < 0.5:
        return 0.07 * freedom * rng.standard_normal()
    return freedom * rng.uniform(-math.pi, math.pi)
