"""What a method may train on: good photos, their twins and real examples, never test images."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Generator, Tensor

from synth.dataset.schema import Row, Window
from synth.plumbing.errors import DefectsmithError
from synth.plumbing.images import Image, as_grey, mask_as_image, resize
from synth.plumbing.jobs import spread

from ..calibration.scenes import Scene
from ..inspection.inputs import model_input
from .augment import COVER_STRIDE
from .bank import Bank
from .frames import Frames

MOST_WINDOWS = 1500  # each has a twin of its own, so they take twice the memory
MOST_MARKS = 20  # of one example


class Cut(NamedTuple):
    """A file, or a window of it. A mask with no name covers everything."""

    name: str | None
    window: Window | None = None


class Lessons:
    """Banks of the scenes of several hands, drawn from evenly and in the hands' order.

    Of large frames, they hold the synthetic images' windows and the same windows of the sources.
    """

    def __init__(self, frames: Frames, hands: Sequence[Sequence[Scene]], draws: int) -> None:
        shots = [[row for scene in hand for row in scene.shots] for hand in hands]
        synthetic = [[row for scene in hand for row in scene.synthetic] for hand in hands]
        if not all(synthetic):
            raise DefectsmithError(
                f"{frames.category} has too few synthetic images to train on. "
                "Generate it with a higher --count."
            )
        window = synthetic[0][0].window
        self.size = frames.size_of(window) if window else frames.size
        self._frames, self._draws = frames, draws
        self._read = lru_cache(4)(frames.dataset.image)  # a source's windows come together

        good = [[Cut(row.file_name) for row in rows] for rows in shots]
        if window:
            synthetic = [_by_source(spread(rows, MOST_WINDOWS // len(hands))) for rows in synthetic]
            good = [[Cut(row.source, row.window) for row in rows] for rows in synthetic]
        all_good, all_synthetic = _joined(good), _joined(synthetic)
        masks = {row.file_name: row.object_mask for row in _joined(shots)}
        self.good = self._images(all_good)
        self.parts = self._covers([Cut(masks[name], window) for name, window in all_good])
        self.synthetic = self._images([Cut(row.file_name) for row in all_synthetic])
        self.defects = self._covers([Cut(row.mask_file_name) for row in all_synthetic])
        numbers = {cut: number for number, cut in enumerate(all_good)}
        # For each synthetic image, the index of the good image that it was made from.
        twin = {r.file_name: scene.twin(r) for scene in _joined(hands) for r in scene.synthetic}
        twins = [numbers[Cut(twin[row.file_name], row.window)] for row in all_synthetic]
        self.twins = torch.tensor(twins).to(frames.device)
        # A stand-in does not show where an imported image's part lies.
        are_twins = [twin[row.file_name] == row.source for row in all_synthetic]
        self.knows_part = torch.tensor(are_twins).view(-1, 1, 1, 1).to(frames.device)
        self._good_counts, self._synthetic_counts = [*map(len, good)], [*map(len, synthetic)]
        self.real = self._examples(window)
        self._read.cache_clear()

    def pick_good(self, each: int, rng: Generator) -> Tensor:
        return _pick(each, self._good_counts, rng)

    def pick_synthetic(self, each: int, rng: Generator) -> Tensor:
        return _pick(each, self._synthetic_counts, rng)

    def _images(self, cuts: Sequence[Cut]) -> Bank:
        def read(cut: Cut) -> Image:
            return model_input(self._pixels(cut), self.size)

        return Bank(cuts, read, self._frames.device, self._draws)

    def _covers(self, cuts: Sequence[Cut]) -> Bank:
        """Masks as 0–255 coverage of each cell."""
        rows, columns = (side // COVER_STRIDE for side in self.size)

        def read(cut: Cut) -> Image:
            full = resize(mask_as_image(as_grey(self._pixels(cut)) > 127), self.size)
            whole_cells = full[: rows * COVER_STRIDE, : columns * COVER_STRIDE]
            return resize(whole_cells, (rows, columns))[..., None]

        return Bank(cuts, read, self._frames.device, self._draws)

    def _examples(self, like: Window | None) -> tuple[Bank, Bank] | None:
        """The real defects that travel with the dataset, and their masks."""
        cuts = [
            (row, window)
            for row in self._frames.examples
            for window in (self._around(str(row.mask_file_name), like) if like else [None])
        ]
        if not cuts:
            return None
        return (
            self._images([Cut(row.file_name, window) for row, window in cuts]),
            self._covers([Cut(row.mask_file_name, window) for row, window in cuts]),
        )

    def _around(self, name: str, like: Window) -> Iterator[Window]:
        """A window of this one's shape around each defect in a mask."""
        mask = self._frames.dataset.mask(name)
        middles = cv2.connectedComponentsWithStats(mask.view(np.uint8))[3][1:MOST_MARKS, ::-1]
        corners = np.minimum(
            middles - np.divide(like.shape, 2), np.subtract(mask.shape, like.shape)
        )
        for y, x in corners.clip(0).astype(int).tolist():
            yield like.model_copy(update={"x": x, "y": y})

    def _pixels(self, cut: Cut) -> Image:
        if cut.name is None:
            return np.full(self.size, 255, np.uint8)
        pixels = self._read(cut.name)[cut.window.slices if cut.window else ...]
        if not pixels.size:
            raise DefectsmithError(f"A synthetic image's window lies outside {cut.name}.")
        return pixels


def _by_source(rows: Sequence[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: str(row.source))


def _joined(lists: Sequence[Sequence]) -> list:
    return [item for own in lists for item in own]


def _pick(each: int, counts: Sequence[int], rng: Generator) -> Tensor:
    picks = [
        torch.randint(end - count, end, (each,), generator=rng, device=rng.device)
        for count, end in zip(counts, accumulate(counts), strict=True)
    ]
    return torch.cat(picks)
