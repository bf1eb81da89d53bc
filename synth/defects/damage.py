"""Contents that are rendered as changes to a lit surface."""

import math
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from ..plumbing.images import Floats, Image, Mask
from ..recipe.kinds import Content
from .contents import Filling, Site, background, warp
from .optics import as_pixels, clouds, mixed, mottle, shaded

RUST = np.array([[62, 38, 22], [112, 64, 26], [150, 100, 36], [128, 116, 92]], np.float32)
_ABSORBED = np.array([0.8, 1, 1.3])  # dirt, resin and burns take blue first


def tone(site: Site, rng: Generator) -> Filling:
    """An uneven darkening or lightening that keeps the surface's grain."""
    shape = site.stencil.shape
    uneven = 0.2 * clouds(shape, 5, rng) + rng.uniform(0, 0.2) * _mottle(site, 3, rng)
    strength = _log_uniform(0.2, 1, rng) * (1 + uneven)
    return mixed(site.under, _toned(site, rng), strength), site.stencil


def dead(site: Site, rng: Generator) -> Filling:
    """An area that gives back little light."""
    left = _log_uniform(0.12, 0.6, rng) * (1 + 0.15 * clouds(site.stencil.shape, 4, rng))
    dimmed = mixed(np.zeros_like(site.under), site.under, left)
    return site.optics.with_noise(dimmed, rng), site.stencil


def gouge(site: Site, rng: Generator) -> Filling:
    """A rough face where the surface was torn or ground away."""
    face = _face(site, site.stencil, rng.random() < site.dark_share, rng)
    return mixed(site.under, face, rng.uniform(0.7, 1) + 0.15 * _mottle(site, 5, rng)), site.stencil


def fracture(site: Site, rng: Generator) -> Filling:
    """Missing material, with a broken face between the gap and what is left of the part."""
    on_part = site.part.mask[site.window]
    lost = site.cover > 0.5 * site.cover.max()
    if not (lost & on_part).any():
        return background(site, rng)
    from_rest = _depth(lost | ~on_part)
    width = from_rest[lost].max() * _log_uniform(0.1, 0.8, rng)
    is_face = on_part & (from_rest <= width * (1 + 0.3 * _mottle(site, 6, rng)))
    face = _face(site, lost & on_part, rng.random() < site.dark_share, rng)
    share = site.optics.blurred(is_face.astype(np.float32))
    return mixed(background(site, rng)[0], face, share), site.stencil


def dent(site: Site, rng: Generator) -> Filling:
    """A hollow that pushes the surface aside, with one wall lit and the other in shadow."""
    depth = _depth(site.cover > 0.5 * site.cover.max())
    deepest = float(depth.max())
    bowl = deepest * (1 - np.cos(np.pi * depth / deepest)) / 2
    bowl *= 1 + rng.uniform(0, 0.25) * clouds(depth.shape, 6, rng)
    bowl = cv2.blur(bowl, (int(deepest / 3) | 3,) * 2)
    light = rng.uniform(0.2, 0.6) * site.optics.lit(bowl) - rng.uniform(0, 0.2) * bowl / deepest
    # What is pushed in from beyond the outline would look like a chip.
    surface = warp(site, rng)[0] if site.part.mask[site.window].all() else site.under
    return shaded(surface, light), site.stencil


def rust(site: Site, rng: Generator) -> Filling:
    """A crust of browns that the surface shows through. On a grey photo it is grey."""
    flakes = _mottle(site, 1.5, rng)
    age = rng.uniform(0.5, 2) + 0.5 * _mottle(site, 14, rng) + 0.45 * _mottle(site, 3, rng)
    exposure = np.clip(np.max(_mean_colour(site, site.stencil)) / 150, 0.5, 1.2)
    browns = RUST + rng.uniform(0, 0.6) * (RUST[:, 1:2] - RUST)
    palette = as_pixels(cv2.resize(browns, (3, 256)) * exposure * rng.uniform(0.7, 1.1))
    colours = palette if site.under.ndim == 3 else palette[:, 1]
    crust = colours.take(as_pixels(age * 256 / len(RUST) + 32), axis=0)
    crust = shaded(crust, 0.25 * site.optics.lit(site.optics.blurred(2 * flakes)))
    share = rng.uniform(0.55, 1.3) + 0.3 * (flakes + _mottle(site, 6, rng))
    return mixed(site.under, crust, share), site.stencil


def knot(site: Site, rng: Generator) -> Filling:
    """A blotch that darkens in uneven rings towards its core."""
    depth = _depth(site.cover > 0.5 * site.cover.max())
    inwards = cv2.blur(depth / depth.max(), (3, 3)) * (1 + 0.12 * clouds(depth.shape, 6, rng))
    rings = np.sin(inwards * min(rng.uniform(10, 30), 2 * float(depth.max())))
    core = inwards.clip(0) ** rng.uniform(0.4, 2)
    strength = rng.uniform(0.6, 1.1) * core * (1 + 0.1 * _mottle(site, 2, rng))
    strength += rng.uniform(0.02, 0.1) * (1 + rings)
    return mixed(site.under, _darkened(site.under, rng), strength), site.stencil


DAMAGE: dict[Content, Callable[[Site, Generator], Filling]] = {
    "tone": tone,
    "dead": dead,
    "gouge": gouge,
    "fracture": fracture,
    "dent": dent,
    "rust": rust,
    "knot": knot,
}


def _toned(site: Site, rng: Generator) -> Image:
    if rng.random() < site.dark_share:
        return _darkened(site.under, rng)
    return cv2.convertScaleAbs(site.under, alpha=0.8, beta=rng.uniform(90, 150))


def _darkened(image: Image, rng: Generator) -> Image:
    left = rng.uniform(0.15, 0.35)
    if image.ndim == 2:
        return cv2.convertScaleAbs(image, alpha=left)
    return cv2.transform(image, np.diag(left ** (_ABSORBED ** rng.uniform(0, 1))))


def _face(site: Site, where: Mask, is_dark: bool, rng: Generator) -> Image:
    """The part's material laid bare: its colour, paler or darker, on a rough relief."""
    colour = _mean_colour(site, where)
    if is_dark:
        colour = colour * rng.uniform(0.45, 0.85)
    else:
        colour = colour + rng.uniform(0, 0.5) * (colour.mean() - colour) + rng.uniform(20, 75)
    lump = _log_uniform(2.5, 7, rng)
    ridges = lump * np.abs(_mottle(site, lump, rng)) + 0.7 * _mottle(site, 1.5, rng)
    if rng.random() < 0.4:
        ridges = 0.5 * ridges + _furrows(site, rng) * (1.2 + 0.6 * _mottle(site, 8, rng))
    light = site.optics.lit(ridges) * (rng.uniform(0.3, 0.7) + 0.2 * _mottle(site, 3 * lump, rng))
    light += 0.15 * _mottle(site, 2 * lump, rng)
    plain = np.full_like(site.under, colour.clip(0, 255))
    return site.optics.with_noise(shaded(plain, site.optics.blurred(light)), rng)


def _furrows(site: Site, rng: Generator) -> Floats:
    """The parallel marks that a tool leaves."""
    rows, columns = site.stencil.shape
    turn, pitch = math.radians(site.angle), rng.uniform(1.2, 2.2) * site.part.scale
    across = np.add.outer(np.arange(rows) * math.cos(turn), np.arange(columns) * -math.sin(turn))
    across = (across - across.min()) / pitch
    heights = rng.standard_normal(int(across.max()) + 2)
    return np.interp(across, np.arange(len(heights)), heights).astype(np.float32)


def _mean_colour(site: Site, where: Mask) -> Floats:
    channels = 3 if site.under.ndim == 3 else 1
    return np.array(cv2.mean(site.under, where.view(np.uint8))[:channels], np.float32)


def _depth(mask: Mask) -> Floats:
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5).clip(0, max(mask.shape))


def _mottle(site: Site, lump: float, rng: Generator) -> Floats:
    return mottle(site.stencil.shape, max(lump * site.part.scale, 1), rng)


def _log_uniform(low: float, high: float, rng: Generator) -> float:
    return low * (high / low) ** rng.random()
