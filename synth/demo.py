"""`synth render`: drawn gears that are hard to inspect, for the demo and the walkthrough.

Their defects are drawn without the synthesis code, so that finding them means something.
"""

from itertools import cycle, islice
from pathlib import Path
from typing import Literal, get_args

import cv2
import numpy as np
from numpy.random import Generator

from .plumbing.errors import DefectsmithError
from .plumbing.files import write_whole
from .plumbing.images import Floats, Image, Mask, encode_png, mask_as_image
from .rendered import Staging, render

Flaw = Literal["chip", "pit", "scratch", "stain"]

FLAWS: tuple[Flaw, ...] = get_args(Flaw)
SIZE = 320

_RECIPE = """\
# `general`, made smaller so that it is quick.
format: 2
extends: general
source: .
count: 600
size: 224
variation: {turn: 180}  # a gear may lie any way round
"""


def write_demo(folder: Path, good: int = 40, test: int = 8) -> None:
    """One category in MVTec AD's layout, with `test` photos of each flaw, and a recipe for it."""
    _require_empty(folder)
    rng = np.random.default_rng(0)
    _write_good(folder / "gear/train/good", good, rng)
    _write_tests(folder / "gear", test, rng)
    write_whole(folder / "recipe.yaml", _RECIPE)


def write_walkthrough(folder: Path, good: int = 8, test: int = 8) -> None:
    """The folders that docs/walkthrough.md uses. No gear is in two of them."""
    _require_empty(folder)
    rng = np.random.default_rng(1)
    _write_good(folder / "gear", good, rng)
    _write_tests(folder / "check", test, rng)
    for number, flaw in enumerate(islice(cycle(FLAWS), test)):
        image, mask = damaged(*photograph(rng), flaw, rng)
        _write(folder / f"scrap/{flaw}/{number:03}.png", image)
        _write(folder / f"scrap/{flaw}/{number:03}_mask.png", mask_as_image(mask))
    for number in range(good):
        _write(folder / f"stamped/{number:03}.png", stamped(*photograph(rng), rng))
    for name in ("plain_1", "plain_2"):
        _write(folder / f"line/{name}.png", photograph(rng)[0])
    for name in ("stamped_1", "stamped_2"):
        _write(folder / f"line/{name}.png", stamped(*photograph(rng), rng))
    for flaw in FLAWS:
        _write(folder / f"line/{flaw}.png", damaged(*photograph(rng), flaw, rng)[0])


def photograph(rng: Generator) -> tuple[Image, Mask]:
    """A good gear and its outline, in a pose and light of its own, with harmless marks."""
    left, top = rng.uniform(0.47, 0.53, 2)
    staging = Staging(
        backdrop=(200, 200, 205),
        centres=((left, top),),
        radius=rng.uniform(0.35, 0.37),
        grade=rng.uniform(0, 0.15),
        shadow=rng.uniform(0.15, 0.35),
    )
    image, part = render(staging, SIZE, rng)
    for _ in range(rng.integers(0, 4)):  # dried coolant
        smudge = _blot(_place(part, rng), rng.uniform(8, 18), 5, rng) * part
        image = _shaded(image, smudge, rng.uniform(1.03, 1.09))
    for _ in range(rng.integers(0, 6)):  # crumbs on the belt
        crumb = _blot(_place(~part, rng), rng.uniform(1, 3), 0.7, rng)
        image = _shaded(image, crumb, rng.uniform(0.6, 0.9))
    return _shaded(image, np.ones(part.shape, np.float32), rng.uniform(0.88, 1.12)), part


def damaged(image: Image, part: Mask, flaw: Flaw, rng: Generator) -> tuple[Image, Mask]:
    """The photo with one small or faint defect, and that defect's mask."""
    if flaw == "chip":
        return _chipped(image, part, rng)
    if flaw == "pit":
        cover, gain = _blot(_place(part, rng), rng.uniform(2, 4), 0.8, rng), (0.65, 0.85)
    elif flaw == "stain":
        cover, gain = _blot(_place(part, rng), rng.uniform(7, 12), 2, rng), (0.82, 0.92)
    else:
        cover, gain = _stroke(_place(part, rng), rng.uniform(12, 24), rng), (1.12, 1.35)
    return _shaded(image, cover * part, rng.uniform(*gain)), (cover > 0.25) & part


def stamped(image: Image, part: Mask, rng: Generator) -> Image:
    """The photo with an ink stamp, which is harmless but new to a model."""
    ink, (x, y) = np.zeros(part.shape, np.uint8), _place(part, rng, margin=16)
    cv2.circle(ink, (x, y), 10, 255, 1, cv2.LINE_AA)
    cv2.circle(ink, (x, y), 3, 255, cv2.FILLED, cv2.LINE_AA)
    return _shaded(image, ink.astype(np.float32) / np.float32(255), np.array([0.4, 0.55, 2.2]))


def _chipped(image: Image, part: Mask, rng: Generator) -> tuple[Image, Mask]:
    """A piece is missing at the outline, and the backdrop beside it shows instead."""
    inside = cv2.distanceTransform(part.view(np.uint8), cv2.DIST_L2, 3)
    y, x = rng.choice(np.argwhere(part & (inside < 1.5))).tolist()
    cover = _blot((x, y), rng.uniform(3, 7), 0.6, rng)
    rimmed = cv2.dilate(part.view(np.uint8), np.ones((3, 3)))
    backdrop = cv2.inpaint(image, rimmed, 2, cv2.INPAINT_TELEA)
    return cv2.blendLinear(backdrop, image, cover, 1 - cover), (cover > 0.25) & part


def _place(region: Mask, rng: Generator, margin: int = 8) -> tuple[int, int]:
    """The x and y of a pixel that lies at least `margin` inside the region."""
    inside = cv2.distanceTransform(region.view(np.uint8), cv2.DIST_L2, 3)
    y, x = rng.choice(np.argwhere(inside >= margin)).tolist()
    return x, y


def _blot(centre: tuple[int, int], radius: float, softness: float, rng: Generator) -> Floats:
    """How much of each pixel an uneven spot covers."""
    turn = np.linspace(0, 2 * np.pi, 9, endpoint=False) + rng.uniform(0, 2 * np.pi)
    reach = radius * rng.uniform(0.7, 1.2, (len(turn), 1))
    corners = centre + reach * np.stack([np.cos(turn), np.sin(turn)], 1)
    cover = cv2.fillPoly(np.zeros((SIZE, SIZE), np.float32), [corners.round().astype(np.int32)], 1)
    return cv2.GaussianBlur(cover, (0, 0), softness)


def _stroke(centre: tuple[int, int], reach: float, rng: Generator) -> Floats:
    """How much of each pixel a thin, slightly curved line covers."""
    ink, axes = np.zeros((SIZE, SIZE), np.uint8), (round(reach), int(rng.integers(1, 5)))
    cv2.ellipse(ink, centre, axes, rng.uniform(0, 360), 20, 160, 255, 1, cv2.LINE_AA)
    return ink.astype(np.float32) / np.float32(255)


def _shaded(image: Image, cover: Floats, gain: float | np.ndarray) -> Image:
    return (image * (1 + cover[..., None] * (gain - 1))).round().clip(0, 255).astype(np.uint8)


def _write_good(folder: Path, count: int, rng: Generator) -> None:
    for number in range(count):
        _write(folder / f"{number:03}.png", photograph(rng)[0])


def _write_tests(folder: Path, each: int, rng: Generator) -> None:
    """`each` photos of every flaw, and as many good ones as those make together."""
    _write_good(folder / "test/good", each * len(FLAWS), rng)
    for flaw in FLAWS:
        for number in range(each):
            image, mask = damaged(*photograph(rng), flaw, rng)
            _write(folder / f"test/{flaw}/{number:03}.png", image)
            _write(folder / f"ground_truth/{flaw}/{number:03}_mask.png", mask_as_image(mask))


def _write(path: Path, image: Image) -> None:
    write_whole(path, encode_png(image))


def _require_empty(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise DefectsmithError(f"{folder} is not empty. Name a new folder.")
