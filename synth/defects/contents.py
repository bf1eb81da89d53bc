"""What a defect is filled with."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from ..plumbing.images import Floats, Image, Mask, as_grey, as_rgb
from ..recipe.kinds import Content
from .optics import Optics, clouds
from .part import Part

CUT_ATTEMPTS = 8


@dataclass(frozen=True)
class Supplies:
    """What contents draw on besides the image itself."""

    other_part: Callable[[Generator], Part]
    texture: Callable[[Path, Generator], Image]  # from that folder


@dataclass(frozen=True)
class Site:
    """Where a defect goes, and what it may draw on."""

    part: Part
    window: tuple[slice, slice]
    stencil: Mask  # within the window
    cover: Floats  # how much of each pixel the shape covers
    angle: float
    supplies: Supplies
    textures: Path | None
    dark_share: float
    optics: Optics

    @property
    def under(self) -> Image:
        return self.part.image[self.window]


# The pixels for a site's window, and the share of its stencil that they can fill.
Filling = tuple[Image, Mask]


def elsewhere(site: Site, rng: Generator) -> Filling:
    return _cut(site, site.part, rng)


def other_image(site: Site, rng: Generator) -> Filling:
    return _cut(site, site.supplies.other_part(rng), rng)


def texture(site: Site, rng: Generator) -> Filling:
    assert site.textures  # the recipe's schema sees to it
    image = site.supplies.texture(site.textures, rng)
    return _cut(site, Part(image, np.ones(image.shape[:2], bool)), rng)


def stain(site: Site, rng: Generator) -> Filling:
    """A mottled darkening or lightening that keeps the surface's grain, and may tint it."""
    under = site.under.astype(np.float32)
    strength = np.exp(rng.uniform(np.log(0.1), np.log(0.8)))
    cover = strength * (1 + 0.3 * clouds(site.stencil.shape, int(rng.integers(2, 14)), rng))
    colour: float | Floats = 0.0 if rng.random() < 0.55 else min(255, under.mean() * 1.5 + 90)
    if under.ndim == 3:
        cover = cover[..., None]
        colour = colour + (rng.normal(0, 40, 3) * (rng.random() < 0.4)).astype(np.float32)
    return (under + cover * (colour - under)).clip(0, 255).astype(np.uint8), site.stencil


def warp(site: Site, rng: Generator) -> Filling:
    """Pushes and crumples the surface, most at the centre: a dent, or a bent lead."""
    padded = np.pad(site.stencil, 1).view(np.uint8)
    depth = cv2.distanceTransform(padded, cv2.DIST_L2, 3)[1:-1, 1:-1]
    reach = np.sqrt(depth * depth.max()) * rng.uniform(0.4, 1.1)
    heading = rng.uniform(0, 2 * np.pi)
    rows, columns = np.mgrid[site.window]
    x, y = (
        (grid + reach * (push + 0.5 * clouds(depth.shape, 4, rng))).astype(np.float32)
        for grid, push in ((columns, np.cos(heading)), (rows, np.sin(heading)))
    )
    moved = cv2.remap(site.part.image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return moved, site.stencil


def background(site: Site, rng: Generator) -> Filling:
    """Missing material shows the nearest clear backdrop, or darkness if none is in the frame."""
    part, (rows, columns) = site.part, site.window
    if not len(part.outside):
        return (site.under * rng.uniform(0.1, 0.5)).astype(np.uint8), site.stencil
    height, width = site.stencil.shape
    ys, xs = np.divmod(part.outside[rng.integers(len(part.outside), size=48)], part.mask.shape[1])
    tops = (ys - height // 2).clip(0, part.mask.shape[0] - height)
    lefts = (xs - width // 2).clip(0, part.mask.shape[1] - width)
    for pick in np.argsort(np.hypot(tops - rows.start, lefts - columns.start), kind="stable"):
        window = np.s_[tops[pick] : tops[pick] + height, lefts[pick] : lefts[pick] + width]
        if not (part.mask[window] & site.stencil).any():
            return part.image[window], site.stencil
    colour = np.median(part.image[ys, xs], axis=0).astype(np.uint8)
    return np.full_like(site.under, colour), site.stencil


def same(site: Site, rng: Generator) -> Filling:
    """The surface itself, for an effect to alter."""
    return site.under, site.stencil


CONTENTS: dict[Content, Callable[[Site, Generator], Filling]] = {
    "elsewhere": elsewhere,
    "other_image": other_image,
    "texture": texture,
    "stain": stain,
    "warp": warp,
    "background": background,
    "same": same,
}


def _cut(site: Site, donor: Part, rng: Generator) -> Filling:
    """Cut a turned patch from inside the donor's part, trimmed to it if no place fits whole."""
    height, width = site.stencil.shape
    flags = cv2.WARP_INVERSE_MAP
    cuts = []
    for _ in range(CUT_ATTEMPTS):
        y, x = donor.point(rng, "part")
        turn = cv2.getRotationMatrix2D((width // 2, height // 2), site.angle, 1)
        turn[:, 2] += (x - width // 2, y - height // 2)
        on_part = cv2.warpAffine(donor.mask.view(np.uint8), turn, (width, height), flags=flags)
        cuts.append((on_part.view(bool) & site.stencil, turn))
        if np.array_equal(cuts[-1][0], site.stencil):
            break
    stencil, turn = max(cuts, key=lambda cut: np.count_nonzero(cut[0]))
    patch = cv2.warpAffine(
        donor.image,
        turn,
        (width, height),
        flags=flags | cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REFLECT,
    )
    return (as_rgb if site.part.image.ndim == 3 else as_grey)(patch), stencil
