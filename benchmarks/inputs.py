"""The photos that are timed: PNGs in MVTec AD's layout, which anomalib reads too."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

import synth
from synth.plumbing.files import write_whole
from synth.plumbing.images import encode_png, mask_as_image, read_image
from synth.plumbing.jobs import spread
from synth.rendered import SAMPLE_PARTS, render, write_sample_parts
from synth.source.discovery import discover
from synth.source.photos import Category

from .measuring import Cost, command


@dataclass(frozen=True)
class Bench:
    scratch: Path
    photos: Path | None
    anomalib: Path | None

    @cached_property
    def category(self) -> Category:
        if not self.photos:
            write_sample_parts(self.scratch / "rendered", good=200, test=25, size=512)
        folder = self.photos or self.scratch / "rendered/rendered_gear"
        return discover(synth.load_recipe("general"), folder)[0]

    @cached_property
    def large(self) -> Path:
        return write_category(self.category, self.scratch / "large/part")

    @cached_property
    def small(self) -> Path:
        whole = self.category
        few = replace(whole, train=spread(whole.train, 40), test=spread(whole.test, 20))
        return write_category(few, self.scratch / "small/part")

    @cached_property
    def megapixel(self) -> Path:
        """Rendered, since enlarged photos would have no grain and compress too well."""
        folder, rng = self.scratch / "megapixel", np.random.default_rng(0)
        for number in range(100):
            image, _ = render(SAMPLE_PARTS["rendered_gear"], 1024, rng)
            write_whole(folder / f"{number}.png", encode_png(image))
        return folder

    @property
    def sizes(self) -> dict[str, Path]:
        return {"small": self.small, "large": self.large}

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            yield Path(folder)

    def peer(self, folder: Path, *words: object) -> tuple[Cost, dict[str, float]]:
        """Run peer.py in anomalib's environment."""
        cost = command(self.anomalib, Path(__file__).with_name("peer.py"), *words, cwd=folder)
        return cost, json.loads((folder / "peer.json").read_text())


def write_category(category: Category, folder: Path) -> Path:
    for number, photo in enumerate([*category.train, *category.test]):
        split = "train" if number < len(category.train) else "test"
        name = f"{photo.defect_type or 'good'}/{number:05}"
        image = read_image(photo.path)
        write_whole(folder / f"{split}/{name}.png", encode_png(image))
        if photo.mask:
            mask = encode_png(mask_as_image(photo.mask.read(image.shape)))
            write_whole(folder / f"ground_truth/{name}_mask.png", mask)
    return folder


def write_many(photos: Sequence[Path], count: int, tests_from: Path, folder: Path) -> Path:
    """`count` different good images, made by shifting these a few pixels."""
    shutil.copytree(tests_from, folder, ignore=shutil.ignore_patterns("train"))
    for number in range(count):
        repeat, index = divmod(number, len(photos))
        image = np.roll(read_image(photos[index]), divmod(repeat, 4), axis=(0, 1))
        write_whole(folder / f"train/good/{number:05}.png", encode_png(image))
    return folder
