"""Whether two photos are shots of one scene. docs/duplicates.md explains the method."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..plumbing.images import Floats, Image, as_grey, as_rgb, resize, working_shape
from .alignment import band, blurred, evened, find_motion, overlap, rescaled, taper, warped

THUMBNAIL_SIZE = 160  # small enough to average sensor noise away, large enough to keep texture
ROUGH_SIZE = 100  # larger thumbnails are first compared at half their size
SMALLEST_SIZE, SMALLEST_SIDE = 44, 24  # below these, only exact copies can be told
SPECTRUM_SIZE, SPECTRUM_CYCLES = 96, 24
BORDER = 0.03  # of the frame: shifting and turning a photo invents pixels there

MOST_MISFIT, MOST_ROUGH_MISFIT = 5, 15
REGION_WEIGHT = 3
MOST_NOISE = 1.5  # squared grey levels; more than this is not the sensor's
LEAST_SHARED_TEXTURE = 0.15
CHANCE_TEXTURE = 16  # over the side in pixels: what unrelated small photos can share by luck


@dataclass(frozen=True)
class Thumbnail:
    """What is kept of a photo to compare it."""

    grey: Image
    colour: Image | None  # Cr and Cb, at half the size
    spectrum: Floats  # changes little when the photo shifts

    @classmethod
    def of(cls, image: Image) -> "Thumbnail":
        small = shrunk(image)
        grey = as_grey(small)
        colour = cv2.cvtColor(cv2.pyrDown(as_rgb(small)), cv2.COLOR_RGB2YCrCb)[..., 1:]
        return cls(grey, colour.copy() if (colour != 128).any() else None, _spectrum(grey))


def shrunk(image: Image) -> Image:
    """At the size that photos are compared at. Enlarging one would smear its noise."""
    if math.prod(image.shape[:2]) <= 1.05 * THUMBNAIL_SIZE**2:
        return image
    return resize(image, working_shape(image.shape, THUMBNAIL_SIZE))


def is_same_scene(one: Thumbnail, other: Thumbnail) -> bool:
    """Whether no spot differs, and the two share texture that two like parts would not."""
    if np.array_equal(one.grey, other.grey):
        return _is_same_colour(one, other, np.eye(2, 3, dtype=np.float32))
    one, other = _smaller_first(one, other)
    pair = _overlay(one, other)
    return (
        pair is not None
        and pair.fits(MOST_MISFIT)
        and _is_same_colour(one, other, pair.motion)
        and pair.shares_texture()
    )


def is_alike(one: Thumbnail, other: Thumbnail) -> bool:
    """A looser test, which two poor shots of one scene still pass."""
    pair = _overlay(*_smaller_first(one, other))
    return pair is not None and pair.fits(2 * MOST_MISFIT)


def _smaller_first(one: Thumbnail, other: Thumbnail) -> tuple[Thumbnail, Thumbnail]:
    return (one, other) if one.grey.size <= other.grey.size else (other, one)


def _overlay(one: Thumbnail, other: Thumbnail) -> "_Overlay | None":
    shape, (height, width) = one.grey.shape, other.grey.shape
    if one.grey.size < SMALLEST_SIZE**2 or min(shape) < SMALLEST_SIDE:
        return None
    if not math.isclose(shape[1] / shape[0], width / height, rel_tol=0.1):
        return None
    first, second = (resize(t.grey, shape).astype(np.float32) for t in (one, other))
    if first.size <= ROUGH_SIZE**2:
        return _Overlay.of(first, second)
    rough = _Overlay.of(cv2.pyrDown(first), cv2.pyrDown(second))
    if rough is None or not rough.fits(MOST_ROUGH_MISFIT):
        return None
    return _Overlay.of(first, second, rescaled(rough.motion, 2))


@dataclass(frozen=True)
class _Overlay:
    """Two grey images, aligned and cut to what both show."""

    first: Floats
    second: Floats
    motion: Floats

    @classmethod
    def of(cls, first: Floats, second: Floats, guess: Floats | None = None) -> "_Overlay | None":
        motion = find_motion(first, second, guess)
        if motion is None:
            return None
        inside = overlap(first.shape, motion, margin=round(BORDER * math.sqrt(first.size)) + 1)
        if min(first[inside].shape) < SMALLEST_SIDE / 4:
            return None
        return cls(first[inside], warped(second, motion)[inside], motion)

    def fits(self, limit: float) -> bool:
        """Whether every spot differs by less than `limit` times what noise and resampling give."""
        difference, contrast = self._difference(0.8, 2)
        noise = min(float(np.median(difference[::2, ::2])), MOST_NOISE)
        if _misfit(difference / (2 * noise + 0.05 + 0.03 * contrast)) > limit:
            return False
        # Noise fades at a coarser scale, while the mottle of two parts and faint stains do not.
        difference, contrast = self._difference(2, 5)
        return _misfit(difference / (0.6 * noise + 0.1 + 0.015 * contrast)) <= limit

    def shares_texture(self) -> bool:
        """Correlates the finest detail, less the outlines and patterns that all parts have."""
        details = [image - blurred(image, 1.2) for image in (self.first, self.second)]
        contrast = cv2.blur((details[0] + details[1]) ** 2 / 4, (3, 3))
        quiet, strongest = np.percentile(contrast, [30, 99])
        is_edge = contrast > max(8 * quiet, strongest / 10, 6)
        weight = (1 - cv2.dilate(is_edge.astype(np.uint8), np.ones((3, 3)))) * taper(is_edge.shape)
        first, second = (np.fft.rfft2(detail * weight) for detail in details)
        power = (np.abs(first) ** 2 + np.abs(second) ** 2) / 2
        # A repeating pattern is a few strong frequencies, and each now counts only once.
        whitening = 1 / (cv2.blur(power, (3, 3)) + np.median(power) + 1e-3)
        shared = ((first * second.conj()).real * whitening).sum()
        by_chance = CHANCE_TEXTURE / math.sqrt(weight.size)
        return bool(shared > max(LEAST_SHARED_TEXTURE, by_chance) * (power * whitening).sum())

    def _difference(self, finest: float, coarsest: float) -> tuple[Floats, Floats]:
        """Local mean squares in one band: of what exposure and focus leave, and of the detail."""
        first, second = (band(image, finest, coarsest) for image in (self.first, self.second))
        mean, difference = (first + second) / 2, first - second
        causes = np.stack([mean, cv2.Laplacian(mean, -1)]).reshape(2, -1)
        amounts = np.linalg.pinv(causes @ causes.T) @ (causes @ difference.ravel())
        difference -= (amounts @ causes).reshape(mean.shape)
        return cv2.blur(difference**2, (5, 5)), cv2.blur(mean**2, (9, 9))


def _misfit(excess: np.ndarray) -> float:
    """The worst spot or the worst region. A faint difference counts when it is wide."""
    region = (max(round(math.sqrt(excess.size) / 5), 1),) * 2
    return float(max(excess.max(), REGION_WEIGHT * cv2.blur(excess, region).max()))


def _is_same_colour(one: Thumbnail, other: Thumbnail, motion: Floats) -> bool:
    """A stain can be as bright as what it covers. A slight cast over everything is allowed."""
    if one.colour is None or other.colour is None:
        return True
    shape, motion = one.colour.shape, rescaled(motion, 0.5)
    first, second = (resize(c, shape).astype(np.float32) - 128 for c in (one.colour, other.colour))
    inside = overlap(shape, motion, margin=2)
    allowed = 8 + 0.25 * cv2.dilate(np.abs(first), np.ones((5, 5)))
    return bool((np.abs(first - warped(second, motion)) <= allowed)[inside].all())


def _spectrum(grey: Image) -> Floats:
    square = cv2.resize(grey, (SPECTRUM_SIZE,) * 2, interpolation=cv2.INTER_AREA)
    strengths = np.abs(np.fft.rfft2(evened(square.astype(np.float32)) * taper(square.shape)))
    low = np.sqrt(strengths[np.r_[1 - SPECTRUM_CYCLES : SPECTRUM_CYCLES], :SPECTRUM_CYCLES])
    return (low.ravel() / (low.mean() + 1e-6)).astype(np.float32)
