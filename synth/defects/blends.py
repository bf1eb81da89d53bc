"""How a defect's content meets the surface. The caller keeps only the stencil's pixels."""

from collections.abc import Callable

import cv2
import numpy as np

from ..plumbing.images import Floats, Image, as_grey, as_rgb, mask_as_image
from ..recipe.kinds import Blend
from .contents import Site
from .optics import mixed, shaded

RIM_DEPTH = 0.9  # pixels


def hard(under: Image, content: Image, site: Site, opacity: float) -> Image:
    return content


def feathered(under: Image, content: Image, site: Site, opacity: float) -> Image:
    """Fades inwards from the edge, so that nothing outside the stencil changes."""
    depth = cv2.distanceTransform(site.stencil.view(np.uint8), cv2.DIST_L2, 3)
    depth = depth.clip(0, max(under.shape))
    alpha: Floats = np.minimum(depth / max(0.5 * depth.max(), 1), 1)
    return cv2.blendLinear(content, under, alpha, 1 - alpha)


def transparent(under: Image, content: Image, site: Site, opacity: float) -> Image:
    return cv2.addWeighted(content, opacity, under, 1 - opacity, 0)


def poisson(under: Image, content: Image, site: Site, opacity: float) -> Image:
    """Keeps the content's detail but takes the surface's tone, as in NSA."""
    # seamlessClone erodes its mask by 3 px, and needs it clear of the border.
    pad = 6
    target, source = (
        cv2.copyMakeBorder(as_rgb(image), pad, pad, pad, pad, cv2.BORDER_REPLICATE)
        for image in (under, content)
    )
    region = cv2.dilate(mask_as_image(np.pad(site.stencil, pad)), np.ones((7, 7), np.uint8))
    left, top, width, height = cv2.boundingRect(region)
    centre = (left + width // 2, top + height // 2)
    cloned = cv2.seamlessClone(source, target, region, centre, cv2.NORMAL_CLONE)[pad:-pad, pad:-pad]
    return cloned if under.ndim == 3 else as_grey(cloned)


def smooth(under: Image, content: Image, site: Site, opacity: float) -> Image:
    """An edge as the camera would see it: anti-aliased, and as blurred as the photo."""
    return mixed(under, content, site.cover)


def lit(under: Image, content: Image, site: Site, opacity: float) -> Image:
    """Smooth, and sunk into the surface: one rim catches the light and the other is in shadow."""
    return shaded(smooth(under, content, site, opacity), site.optics.lit(RIM_DEPTH * site.cover))


ANTI_ALIASED: set[Blend] = {"smooth", "lit"}
BLENDS: dict[Blend, Callable[[Image, Image, Site, float], Image]] = {
    "hard": hard,
    "feathered": feathered,
    "transparent": transparent,
    "poisson": poisson,
    "smooth": smooth,
    "lit": lit,
}
