"""Framing another generator's images as the photos are, and leaving out those that cannot serve."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..dataset.writer import Receipt
from ..plumbing.decoding import read_photo
from ..plumbing.errors import DefectsmithError, bullets, some
from ..plumbing.images import Image, Mask, encode_png, mask_as_image, resize_mask, to_working
from ..plumbing.jobs import threaded
from ..plumbing.progress import OnProgress, log, track
from ..source.photos import Photo
from ..source.tracing import Trace, Tracer
from .framing import Framed

STRETCH = 1.05  # proportions that differ by less are the same
BLURRING = 1.1  # an image that is enlarged by more than this looks softer than the photos

NO_MASK = "with no mask"
EMPTY = "with an empty mask"
UNREADABLE = "that cannot be read"
LOST = "whose defects vanish at the working size or lie outside the crop"
LEAKS = "made from test photos"
OTHER_PROPORTIONS = "of other proportions than the photos (if they show whole ones, add --stretch)"

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Sample:
    """One image. Its framed files wait in the scratch folder."""

    photo: Photo
    fault: str | None = None
    detail: str = ""  # names it in a message, if its own name is not enough
    files: Receipt = field(default_factory=Receipt)  # the image, then the mask
    trace: Trace | None = None  # among the category's `photos`
    odd_shape: Shape | None = None  # its own, if it had to be stretched
    is_enlarged: bool = False


def sift(
    images: Sequence[Photo], framed: Framed, stretch: bool, scratch: Path, on_progress: OnProgress
) -> list[Sample]:
    """Every image, with its fault if it is to be left out. Refuses if all are."""
    name, tracer = framed.staged.name, Tracer(item.arrays.image() for item in framed.staged.photos)
    scratch.mkdir(parents=True)
    shapes = Counter(item.original_shape for item in framed.staged.train)
    read = _Reader(framed, [shape for shape, _ in shapes.most_common()], tracer, scratch).sample
    samples = threaded(read, enumerate(images))
    sifted = list(track(samples, f"{name}: importing", len(images), on_progress))
    sifted = sifted if stretch else _without_unexplained_shapes(sifted)
    _report(name, sifted)
    return sifted


@dataclass(frozen=True)
class _Reader:
    framed: Framed
    shapes: list[Shape]  # of the good photos, the commonest first
    tracer: Tracer
    scratch: Path

    def sample(self, numbered: tuple[int, Photo]) -> Sample:
        number, photo = numbered
        if not photo.mask:
            return Sample(photo, NO_MASK)
        try:
            pixels = read_photo(photo.path).pixels
            marks = photo.mask.read(pixels.shape)
            sample, image, mask = self._framed(photo, pixels, marks)
        except DefectsmithError as error:
            return Sample(photo, UNREADABLE, str(error))
        if not mask.any():
            return Sample(photo, LOST if marks.any() else EMPTY)
        staged, trace = self.framed.staged, self.tracer.trace(image, mask)
        sample = replace(sample, trace=trace)
        if trace and (test := staged.tested(trace.photo)):
            origin = staged.source.origin(test.photo)
            return replace(sample, fault=LEAKS, detail=f"{photo.name} (from {origin})")
        sample.files.write(self.scratch, f"{number}.png", encode_png(image))
        sample.files.write(self.scratch, f"{number}.mask.png", encode_png(mask_as_image(mask)))
        return sample

    def _framed(self, photo: Photo, pixels: np.ndarray, marks: Mask) -> tuple[Sample, Image, Mask]:
        framing, own = self.framed.framing, pixels.shape[:2]
        # A generator that was given a dataset's own images has had them cropped already.
        if framing.crop and own == framing.crop.shape and own not in self.shapes:
            framing, shape, sample = replace(framing, crop=None), own, Sample(photo)
        else:
            like = min(self.shapes, key=lambda shape: abs(math.log(_ratio(shape) / _ratio(own))))
            like, ratios = own if own in self.shapes else like, list(map(_ratio, self.shapes))
            shape = framing.shape(like)
            is_odd = not min(ratios) / STRETCH <= _ratio(own) <= max(ratios) * STRETCH
            is_enlarged = (np.minimum(like, shape) > BLURRING * np.array(own)).any()
            sample = Sample(photo, odd_shape=own if is_odd else None, is_enlarged=bool(is_enlarged))
        levels = self.framed.staged.levels if pixels.dtype == np.uint16 else None
        image = to_working(pixels, shape, levels, photo.path)
        return sample, framing.cut(image), framing.cut(resize_mask(marks, shape))


def _ratio(shape: Shape) -> float:
    return shape[1] / shape[0]


def _without_unexplained_shapes(samples: Sequence[Sample]) -> list[Sample]:
    """Images of an odd shape are squashed photos, and not cuts of them, if most can be traced."""
    votes = Counter[Shape | None]()
    for sample in samples:
        votes[sample.odd_shape] += 1 if sample.trace else -1
    return [
        replace(s, fault=s.fault or OTHER_PROPORTIONS)
        if s.odd_shape and votes[s.odd_shape] <= 0
        else s
        for s in samples
    ]


def _report(name: str, samples: Sequence[Sample]) -> None:
    by_fault = defaultdict(list)
    for sample in samples:
        if sample.fault:
            by_fault[sample.fault].append(sample.detail or sample.photo.name)
    lines = [f"{len(own)} {fault}: {some(own, 4)}" for fault, own in by_fault.items()]
    kept = [sample for sample in samples if not sample.fault]
    if not kept:
        raise DefectsmithError(f"{name}: none of the images can be imported:{bullets(lines)}")
    for line in lines:
        log.warning(f"{name}: left out {line}.")
    if enlarged := sum(sample.is_enlarged for sample in kept):
        log.warning(
            f"{name}: {enlarged} images had to be enlarged, so they are softer than the photos, "
            "which a detector may learn in place of their defects."
        )
    if untraced := sum(not sample.trace for sample in kept):
        log.warning(
            f"{name}: {untraced} of {len(kept)} images match none of the photos. Make sure that "
            "their generator never saw a test photo."
        )
