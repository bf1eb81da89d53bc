"""Laying images out on a contact sheet."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..plumbing.images import Image, Mask, as_rgb, resize, resize_mask

TILE = 192
_PAPER, _INK, _OUTLINE = 32, (235, 235, 235), (0, 255, 120)


def tile(image: Image, mask: Mask | None = None) -> Image:
    """The image fitted into a square, with the mask's outline."""
    scale = (TILE - 2) / max(image.shape[:2])
    height, width = (max(1, round(side * scale)) for side in image.shape[:2])
    fitted = np.array(as_rgb(resize(image, (height, width))))
    if mask is not None:
        region = resize_mask(mask, (height, width)).view(np.uint8)
        contours = cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(fitted, contours, -1, _OUTLINE)
    square = np.full((TILE, TILE, 3), _PAPER, np.uint8)
    top, left = (TILE - height) // 2, (TILE - width) // 2
    square[top : top + height, left : left + width] = fitted
    return square


def zoom(image: Image, mask: Mask) -> Image:
    """A close-up of the masked area, unmarked so that the defect can be judged."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    reach = max(width, height, 24) * 3 // 4
    y, x = top + height // 2, left + width // 2
    return tile(image[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach])


def sheet(sections: Sequence[tuple[str, Sequence[Image]]], columns: int = 8) -> Image:
    """Titled sections of tiles."""
    bands = []
    for title, tiles in sections:
        heading = np.full((28, TILE * columns, 3), _PAPER, np.uint8)
        cv2.putText(heading, title, (4, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.55, _INK, 1, cv2.LINE_AA)
        padded = [*tiles, *[np.full_like(tiles[0], _PAPER)] * (-len(tiles) % columns)]
        bands += [
            heading,
            *(np.hstack(padded[n:][:columns]) for n in range(0, len(padded), columns)),
        ]
    return np.vstack(bands)
