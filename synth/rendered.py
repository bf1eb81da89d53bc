"""Rendered parts with known outlines, for `demo.py`, the gallery and tests. Not photographs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from .plumbing.errors import DefectsmithError
from .plumbing.files import write_whole
from .plumbing.images import Floats, Image, Mask, encode_png, mask_as_image

Colour = tuple[int, int, int]
Flaw = Literal["scratch", "spot"]


@dataclass(frozen=True)
class Staging:
    """A kind of scene."""

    outline: Literal["gear", "bracket", "strip", "none"] = "gear"
    part: Colour = (150, 120, 60)
    backdrop: Colour = (215, 215, 220)
    pattern: Literal["none", "holes", "checks", "speckle", "weave", "grid"] = "none"
    grade: float = 0.05  # how much the light falls off across the frame
    shadow: float = 0.0
    glare: float = 0.0
    spots: bool = False  # marks on the part in nearly the backdrop's colour
    centres: tuple[tuple[float, float], ...] = ((0.5, 0.5),)
    radius: float = 0.34  # of a strip, half its width
    angle: float = 0.0  # of a strip, in degrees from upright
    ends: float = 0.0  # how often a strip's end is in the frame
    grain: float = 0.0  # streaks on the part, as in wood
    vignette: float = 0.0


SAMPLE_PARTS = {
    "rendered_gear": Staging(shadow=0.25),
    "rendered_weave": Staging(outline="none", backdrop=(120, 130, 160), pattern="weave"),
}


def render(staging: Staging, size: int, rng: Generator) -> tuple[Image, Mask]:
    """An image and its part's true outline."""
    cover = _cover(staging, size, rng)
    y, x = np.mgrid[:size, :size] / size
    backdrop = np.array(staging.backdrop) * _pattern(staging.pattern, x, y, rng)[..., None]
    cast = cv2.GaussianBlur(np.roll(cover, size // 40, axis=(0, 1)), (0, 0), size / 45)
    backdrop *= 1 - staging.shadow * cast[..., None]
    glare_x, glare_y = rng.uniform(0.1, 0.25, 2)
    glare = staging.glare * np.exp(-((x - glare_x) ** 2 + (y - glare_y) ** 2) / 0.015)

    brushing = cv2.blur(rng.normal(0, 0.05, (size, size)), (9, 1))
    surface = np.array(staging.part) * (1 + brushing + 0.04 * np.sin(9 * (x + y)))[..., None]
    if staging.grain:
        streaks = cv2.resize(rng.normal(0, staging.grain, (3, 60)), (size, size))
        surface *= 1 + streaks[..., None]
    if staging.spots:
        inner = np.argwhere(cv2.erode(cover, np.ones((size // 12,) * 2)) == 1)
        for row, column in rng.choice(inner, 5).tolist():
            cv2.circle(surface, (column, row), size // 50, [c + 25 for c in staging.backdrop], -1)
    scene = (backdrop + glare[..., None]) * (1 - cover[..., None]) + surface * cover[..., None]
    light = rng.uniform(0.97, 1.03) * (1 - staging.grade * (0.7 * x + 0.3 * y))
    light *= 1 - 2 * staging.vignette * ((x - 0.5) ** 2 + (y - 0.5) ** 2)
    scene = scene * light[..., None] + rng.normal(0, 1.2, (size, size, 1))
    mask = np.ones((size, size), bool) if staging.outline == "none" else cover > 0.5
    return scene.clip(0, 255).astype(np.uint8), mask


def damage(image: Image, part: Mask, flaw: Flaw, rng: Generator) -> tuple[Image, Mask]:
    """A test defect, drawn without the synthesis code so that tests of it mean something."""
    size = len(image)
    inner = np.argwhere(cv2.erode(part.view(np.uint8), np.ones((size // 16,) * 2), borderValue=0))
    row, column = rng.choice(inner).tolist()
    ink = np.zeros_like(part, np.uint8)
    axes = (size // 10, 1) if flaw == "scratch" else (size // 32, size // 42)
    cv2.ellipse(ink, (column, row), axes, rng.uniform(0, 180), 0, 360, 1, -1)
    mask, damaged = ink.view(bool) & part, image.copy()
    damaged[mask] = (image[mask] * (1.4 if flaw == "scratch" else 0.6)).clip(0, 255)
    return damaged, mask


def write_sample_parts(folder: Path, good: int = 80, test: int = 10, size: int = 256) -> None:
    """Two categories in MVTec AD's layout, with `test` images of each test type."""
    if folder.exists() and any(folder.iterdir()):
        raise DefectsmithError(f"{folder} is not empty. Name a new folder.")
    flaws: tuple[Flaw, ...] = ("scratch", "spot")
    for seed, (name, staging) in enumerate(SAMPLE_PARTS.items()):
        rng, home = np.random.default_rng(seed), folder / name
        for place, count in (("train/good", good), ("test/good", 2 * test)):
            for n in range(count):
                write_whole(home / place / f"{n:03}.png", encode_png(render(staging, size, rng)[0]))
        for flaw in flaws:
            for n in range(test):
                image, mask = damage(*render(staging, size, rng), flaw, rng)
                write_whole(home / "test" / flaw / f"{n:03}.png", encode_png(image))
                truth = encode_png(mask_as_image(mask))
                write_whole(home / "ground_truth" / flaw / f"{n:03}_mask.png", truth)


def _cover(staging: Staging, size: int, rng: Generator) -> Floats:
    """How much of each pixel the parts cover."""
    if staging.outline == "strip":
        return _strip_cover(staging, size, rng)
    fine = 3 * size
    canvas = np.zeros((fine, fine), np.float32)
    turn = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    if staging.outline == "gear":
        reach = 0.92 + 0.08 * np.clip(3 * np.sin(10 * turn), -1, 1)
    else:
        reach = (np.cos(turn) ** 8 + (np.sin(turn) / 0.6) ** 8) ** (-1 / 8)
    for centre in staging.centres if staging.outline != "none" else ():
        middle = (np.array(centre) + rng.uniform(-0.03, 0.03, 2)) * fine
        angle, radius = turn + rng.uniform(0, 2 * np.pi), staging.radius * fine
        points = middle + radius * reach[:, None] * np.stack([np.cos(angle), np.sin(angle)], 1)
        cv2.fillPoly(canvas, [points.astype(np.int32)], 1)
        cv2.circle(canvas, middle.astype(int).tolist(), int(radius / 4), 0, -1)
    return cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA)


def _strip_cover(staging: Staging, size: int, rng: Generator) -> Floats:
    y, x = np.mgrid[:size, :size] / size
    angle = np.radians(staging.angle + rng.uniform(-1, 1))
    end = rng.uniform(0, 0.3) if rng.random() < staging.ends else np.inf
    depth = np.full((size, size), -np.inf)
    for left, top in np.array(staging.centres) + rng.uniform(-0.01, 0.01, 2):
        across = (x - left) * np.cos(angle) - (y - top) * np.sin(angle)
        along = (x - left) * np.sin(angle) + (y - top) * np.cos(angle)
        depth = np.maximum(depth, np.minimum(staging.radius - np.abs(across), end - along))
    return (depth * size + 0.5).clip(0, 1).astype(np.float32)


def _pattern(name: str, x: np.ndarray, y: np.ndarray, rng: Generator) -> np.ndarray:
    x, y = x + rng.random(), y + rng.random()
    if name == "holes":
        return np.where(np.hypot(x * 9 % 1 - 0.5, y * 9 % 1 - 0.5) < 0.27, 0.3, 1)
    if name == "checks":
        return np.where((x * 12 // 1 + y * 12 // 1) % 2, 0.7, 1)
    if name == "speckle":
        return 1 + cv2.GaussianBlur(rng.normal(0, 0.2, x.shape), (0, 0), 0.8)
    if name == "weave":
        return 1 + 0.25 * np.sin(110 * x) * np.sin(110 * y) + rng.normal(0, 0.03, x.shape)
    if name == "grid":
        return np.where((x * 7 % 1 < 0.12) | (y * 7 % 1 < 0.12), 0.35, 1)
    return np.ones_like(x)
