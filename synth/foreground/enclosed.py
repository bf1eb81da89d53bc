"""A part with backdrop around it: whatever is off its palette and inside a crisp outline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ..plumbing.images import Image, Mask, resize_mask
from ..plumbing.jobs import threaded
from ..plumbing.morphology import Regions, closed, dilate, disk, opened, square
from .outline import snap_to_edges
from .palette import Palette
from .pattern import Pattern
from .scene import Scene, in_lab

SMALLEST_HOLE = 60  # pixels
SMALLEST_PART = 0.001  # of the frame


@dataclass(frozen=True)
class Enclosed:
    palette: Palette
    pattern: Pattern | None

    @classmethod
    def learn(cls, scenes: Sequence[Scene]) -> Self:
        palette = Palette.from_margins(scenes)
        pattern = Pattern.find(scenes, palette)
        for _ in range(2):
            parts = list(threaded(cls(palette, pattern).rough, scenes))
            backdrops = [~dilate(part, disk(7)) for part in parts]
            if pattern:  # marks that touch the part's bulk must not be learned as part
                bulks = [dilate(pattern.bulk(scene), square(25)) for scene in scenes]
                parts = [part & ~bulk for part, bulk in zip(parts, bulks, strict=True)]
            palette = Palette.from_masks(scenes, parts, backdrops)
        return cls(palette, pattern)

    def __call__(self, image: Image) -> Mask:
        scene = Scene(in_lab(image))
        return resize_mask(snap_to_edges(scene, self.rough(scene)), image.shape)

    def rough(self, scene: Scene) -> Mask:
        odd = ~self.palette.backdrop.take(scene.colours)
        surely_part = self.palette.surely_part.take(scene.colours)
        backdrop = _open_backdrop(scene, odd, surely_part)
        part = odd & ~backdrop
        if self.pattern:
            part = self.pattern.complete(scene, part)
        part = closed(cv2.medianBlur(part.view(np.uint8), 3).view(bool), disk(5))
        part = _fill_false_holes(scene, part, backdrop & ~odd)
        return _main_regions(scene, _without_wires(scene, opened(part, disk(3))))


def _open_backdrop(scene: Scene, odd: Mask, surely_part: Mask) -> Mask:
    """All that the backdrop reaches without crossing an outline, shadows and glare included."""
    noise = float(np.median(scene.gradient[scene.margin]))
    outline = float(np.quantile(scene.crispness[odd], 0.97)) if odd.any() else 0
    needed = np.clip(0.05 * scene.contrast, None, 0.12 * outline).clip(max(2 * noise, 0.6))
    lightness, red, yellow = cv2.split(scene.residual)
    tinted = np.sqrt(red * red + yellow * yellow) > 6 + 0.25 * np.abs(lightness)
    smooth = Regions(~(closed(scene.crispness > needed, disk(5)) | (odd & tinted) | surely_part))

    at_margin = 2 * smooth.overlap(scene.margin & ~odd) > smooth.overlap(scene.margin & odd)
    seen_through = (smooth.overlap(~odd) > 0.7 * smooth.areas) & (smooth.areas > SMALLEST_HOLE)
    return smooth.select(at_margin | seen_through)


def _fill_false_holes(scene: Scene, part: Mask, backdrop: Mask) -> Mask:
    """A real hole shows the backdrop; a dark bristle or a highlight does not."""
    gaps = Regions(~part)
    shows_backdrop = (gaps.overlap(backdrop) > 0.4 * gaps.areas) & (gaps.areas > SMALLEST_HOLE)
    return ~gaps.select(shows_backdrop | (gaps.overlap(scene.margin) > 0))


def _without_wires(scene: Scene, part: Mask) -> Mask:
    """A thin line from a thick part to the border is a hook or a table's edge."""
    body = dilate(opened(part, disk(11)), disk(3)) & part
    if 2 * np.count_nonzero(body) < np.count_nonzero(part):
        return part
    thin = Regions(part & ~body)
    return part & ~thin.select(thin.overlap(scene.margin) > 0)


def _main_regions(scene: Scene, part: Mask) -> Mask:
    """Drop crumbs, and strips of glare or fixture that run along the border."""
    pieces = Regions(part)
    areas = pieces.areas * (pieces.overlap(scene.margin) < 0.2 * pieces.areas)
    sizeable = areas > SMALLEST_PART * part.size
    main = pieces.select(sizeable & (areas >= 0.1 * areas[1:].max(initial=0)))
    # A lead may come loose from its body, but it stays close.
    return pieces.select(sizeable & (pieces.overlap(dilate(main, square(21))) > 0))
