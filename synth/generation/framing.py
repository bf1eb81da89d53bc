"""Spending the pixels on the part: a category's scale, its crop, and how its photos may vary."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median_low

from ..dataset.schema import Crop, Variation
from ..defects.sampler import Sampler
from ..examples.marking import mark_examples
from ..examples.mixture import layout_of, with_examples
from ..foreground import poses
from ..foreground.masks import MaskReview, find_parts
from ..plumbing.images import LARGEST_SIZE, MIN_SIDE, resize_mask, working_shape
from ..plumbing.jobs import Map, threaded
from ..plumbing.morphology import boxes
from ..plumbing.progress import OnProgress, log
from ..recipe.schema import Settings
from ..recipe.values import Box
from ..source.arrays import Arrays
from ..source.staging import Framing, Staged, StagedCategory, restage
from ..source.tested import warn_of_lost_masks
from .names import example_rows

SEEN_PIXELS = 8  # across, at the working size: smaller defects are seen only if they are stark
SURVEY_SIZE = 1024  # a part is found at no more than this, if its final size is not yet known
WORTH_CROPPING = 0.5  # of the frame's area
MOST_ENLARGED = 2
LEAST_SHARE = 1 / 3  # of a native frame's side, so that a window still fills a training crop
LEAST_TURN, LEAST_SHIFT = 6, 0.02


@dataclass(frozen=True)
class Framed:
    """A category at its final size, with its object masks."""

    staged: StagedCategory
    review: MaskReview
    framing: Framing
    scale: float  # working pixels for each of the photo's
    variation: Variation
    dropped: Sequence[Staged] = ()  # examples for which no mask could be proposed

    def enough_size(self, settings: Settings) -> int | None:
        """A native frame may have more pixels than its smallest defect needs."""
        if not (settings.size == "native" and settings.smallest_defect):
            return None
        share = max(SEEN_PIXELS / (settings.smallest_defect * self.scale), LEAST_SHARE)
        return max(math.ceil(share * self.framing.size), 32) if share < 1 else None

    def sampler(
        self, settings: Settings, seed: int, textures: dict[Path, StagedCategory], run: Map = map
    ) -> Sampler:
        sampler = Sampler(
            category=self.staged.name,
            settings=settings,
            seed=seed,
            good=[arrays.stem for arrays in self.review.usable],
            textures={path: [s.arrays.stem for s in own.train] for path, own in textures.items()},
            framing=self.framing,
            smallest=settings.smallest_defect and settings.smallest_defect * self.scale,
        )
        names = (row.file_name for row in example_rows(self.staged))
        examples = dict(zip(names, self.staged.examples, strict=True))
        layout = layout_of(self.review.whole_frame, self.variation)
        return with_examples(sampler, examples, layout, run)


def survey_framing(settings: Settings) -> Framing:
    """How photos are first read, to find the part in them."""
    if settings.size == "native":
        return Framing(SURVEY_SIZE, native=True)
    return Framing(settings.size)


def frame(staged: StagedCategory, settings: Settings, run: Map, on_progress: OnProgress) -> Framed:
    """Find the part in the good photos, and read all photos again if that changes their framing."""
    review = find_parts(staged, settings.mask, run, on_progress)
    shapes = [item.original_shape for item in staged.train]
    shape = median_low((math.prod(shape), shape) for shape in shapes)[1]
    found = list(threaded(_pose, review.usable))
    turn = settings.variation.turn
    if turn is None:
        turn = max(0 if review.whole_frame else poses.turn(found), LEAST_TURN)

    box = None
    if settings.crop and len({working_shape(own, SURVEY_SIZE) for own in shapes}) == 1:
        box = _box(found, turn, settings, shape[1] / shape[0])
    framing = _framing(settings, box, shape, shapes)
    if framing != survey_framing(settings):
        staged = restage(staged, framing, run, on_progress)
        list(threaded(partial(_follow_mask, framing, settings.mask.exclude), staged.train))
    warn_of_lost_masks(staged)
    if framing.crop:
        share = framing.crop.share
        log.info(f"{staged.name}: cropped to where the part lies, {share:.0%} of the frame.")

    scale = math.sqrt(math.prod(framing.shape(shape)) / math.prod(shape))
    variation = _variation(settings, found, turn, framing, framing.shape(shape)[1], scale)
    staged, dropped = mark_examples(staged, review.usable, layout_of(review.whole_frame, variation))
    return Framed(staged, review, framing, scale, variation, dropped)


def _variation(
    settings: Settings,
    found: Sequence[poses.Pose],
    turn: float,
    framing: Framing,
    width: int,
    scale: float,
) -> Variation:
    """The recipe's, in the units of the dataset's images."""
    declared, shift = settings.variation, settings.variation.shift
    if shift is None:
        shift = max(max(poses.shift(found)) / 2, LEAST_SHIFT)
    return Variation(
        **declared.model_dump(exclude={"turn", "shift", "blur"}),
        turn=round(turn, 1),
        shift=round(shift / math.sqrt(framing.crop.share if framing.crop else 1), 3),
        blur=round(declared.blur * width / 500, 2),
        photo_scale=round(max(1 / scale, 0.1), 3),
    )


def _pose(arrays: Arrays) -> poses.Pose:
    return poses.Pose.of(arrays.mask())


def _follow_mask(framing: Framing, exclude: Sequence[Box], item: Staged) -> None:
    """Bring an object mask to the new framing. The user's own has been read again already."""
    shape, mask = framing.shape(item.original_shape), item.arrays.mask()
    mask = mask if item.photo.mask else framing.cut(resize_mask(mask, shape))
    item.arrays.keep_mask(mask & ~framing.cut(boxes(shape, exclude)))


def _box(found: Sequence[poses.Pose], turn: float, settings: Settings, aspect: float) -> Box | None:
    declared = settings.variation
    moves = LEAST_SHIFT if declared.shift is None else declared.shift
    left, top, right, bottom = poses.reach(found, turn, moves, aspect)
    is_worth_it = (right - left) * (bottom - top) < WORTH_CROPPING
    return (left, top, right, bottom) if is_worth_it else None


def _framing(
    settings: Settings, box: Box | None, shape: tuple[int, ...], shapes: Sequence[tuple[int, ...]]
) -> Framing:
    own = math.sqrt(math.prod(shape))
    needed = own * SEEN_PIXELS / (settings.smallest_defect or math.inf)
    size: float = math.inf if settings.size == "native" else settings.size
    if box:
        share = (box[2] - box[0]) * (box[3] - box[1])
        size = max(size, min(size / math.sqrt(share), MOST_ENLARGED * own))
    is_native = settings.size == "native" or size < own <= needed
    largest = math.sqrt(max(map(math.prod, shapes)))
    size = largest if is_native else max(size, min(needed, own))
    framing = Framing(min(max(math.ceil(size), 32), LARGEST_SIZE), is_native)
    return Framing(framing.size, is_native, _crop(box, framing.shape(shape))) if box else framing


def _crop(box: Box, frame: tuple[int, int]) -> Crop | None:
    height, width = frame
    x, y = int(box[0] * width), int(box[1] * height)
    across, down = math.ceil(box[2] * width) - x, math.ceil(box[3] * height) - y
    if min(across, down) < 2 * MIN_SIDE:
        return None
    return Crop(x=x, y=y, width=across, height=down, frame_width=width, frame_height=height)
