"""From a photo or a camera frame to a model's input."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import median_low

import numpy as np
from numpy.typing import NDArray

from synth.plumbing.errors import DefectsmithError
from synth.plumbing.formats import MAX_PIXELS
from synth.plumbing.images import MIN_SIDE, Image, as_rgb, resize, to_working, working_shape

from .info import ModelInfo

Size = tuple[int, int]  # height, width

STRETCH = 1.05  # the most that a photo is stretched beyond the good photos' own proportions


def input_size(sizes: Sequence[Size], working_size: int) -> Size:
    """A model's input: the size with the median proportions, at no more than the working size."""
    size = median_low((height / width, (height, width)) for height, width in sizes)[1]
    if math.prod(size) > 1.1 * working_size**2:
        size = working_shape(size, working_size)
    return max(size[0], MIN_SIDE), max(size[1], MIN_SIDE)


def usual_proportions(sizes: Sequence[Size]) -> tuple[float, float]:
    """The range of width over height. Where it varies, new photos will reach past it."""
    ratios = [width / height for height, width in sizes]
    slack = STRETCH * max(ratios) / min(ratios)
    return min(ratios) / slack, max(ratios) * slack


def check_proportions(size: Sequence[int], usual: tuple[float, float], name: Path | str) -> None:
    ratio = size[1] / size[0]
    if not usual[0] <= ratio <= usual[1]:
        raise DefectsmithError(
            f"{name}: its proportions, {ratio:.2f} to 1, are not the good photos' "
            f"({usual[0]:.2f} to {usual[1]:.2f}), so it would be stretched; crop or turn it"
        )


def model_input(image: Image, size: Size) -> Image:
    return as_rgb(resize(image, size))


def prepare(pixels: NDArray, info: ModelInfo, name: Path | str) -> Image:
    """The same steps as the good photos went through."""
    if info.proportions:
        check_proportions(pixels.shape, info.proportions, name)
    shape = working_shape(pixels.shape, info.size, info.native)
    return model_input(to_working(pixels, shape, info.levels, name), info.shape)


def checked_frame(frame: NDArray, name: str) -> NDArray:
    """A caller's array as grey or RGB pixels."""
    if frame.ndim == 3 and frame.shape[2] == 1:
        frame = frame[..., 0]
    if frame.ndim < 2 or frame.shape[2:] not in ((), (3,)) or min(frame.shape[:2]) < MIN_SIDE:
        raise DefectsmithError(
            f"{name} has the shape {frame.shape}; pass (H, W, 3) RGB or (H, W) grey arrays of at "
            f"least {MIN_SIDE} px, and several frames as a list"
        )
    if frame.dtype not in (np.uint8, np.uint16):
        raise DefectsmithError(f"{name} holds {frame.dtype}; pass uint8 or uint16, as cameras give")
    if math.prod(frame.shape[:2]) > MAX_PIXELS:
        raise DefectsmithError(f"{name} is over {MAX_PIXELS // 10**6} megapixels")
    return np.ascontiguousarray(frame)
