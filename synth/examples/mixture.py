"""A category's samples when it has examples: mostly transplants, and some procedural defects."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ..dataset.schema import Variation
from ..defects.part import Part
from ..defects.paste import Sample
from ..defects.sampler import Sampler
from ..plumbing.jobs import Map, spread
from ..source.arrays import Arrays
from ..source.staging import Staged
from .donors import Donor, Good, Layout, make_donor, separate
from .fitting import fitted
from .matching import Surface
from .placing import Host, Whereabouts
from .transplant import transplant

COMPARED_GOODS, COMPARED_PIXELS = 16, 16 * 1024**2
EXAMPLES_TRIED = 3


def layout_of(whole_frame: bool, variation: Variation) -> Layout:
    return Layout(whole_frame, variation.turns_freely)


def with_examples(
    sampler: Sampler, examples: dict[str, Staged], layout: Layout, run: Map
) -> Sampler:
    """`examples` are by their rows' file names."""
    share = sampler.settings.transplant_share
    if not examples or share == 0:
        return sampler
    count = min(max(COMPARED_PIXELS // sampler.pixels, 3), COMPARED_GOODS)
    goods = [Good(Surface(a.image()), a.mask()) for a in map(Arrays, spread(sampler.good, count))]
    donors = []
    for name, item in examples.items():
        photo, marked = Surface(item.arrays.image()), item.arrays.mask()
        for number, own in enumerate(separate(marked)):
            names = name, str(item.photo.defect_type)
            file = Path(f"{item.arrays.stem}.donor{number}.npy")
            donors.append(make_donor(names, photo, (own, marked), goods, layout, file))
    if not donors:
        return sampler
    sampler = replace(sampler, settings=fitted(sampler, [donor.look for donor in donors], run))
    return Mixture(**vars(sampler), donors=donors, layout=layout, share=share)


@dataclass(frozen=True)
class Mixture(Sampler):
    donors: Sequence[Donor]
    layout: Layout
    share: float

    def sample(self, index: int, part: Part | None = None) -> Sample:
        rng, number = self.generator(index).spawn(1)[0], self.source_of(index)
        for _ in range(EXAMPLES_TRIED if rng.random() < self.share else 0):
            donors = self._choose(rng)
            sample = transplant(donors, self._host(number, part, donors[0], rng), rng)
            if sample.defects:
                return replace(sample, defect_type=donors[0].defect_type)
        return super().sample(index, part)

    @cached_property
    def _weights(self) -> np.ndarray:
        """Examples count alike, a rare type somewhat more, and in a photo its larger defects."""
        types = Counter({d.example: d.defect_type for d in self.donors}.values())
        sizes = {d.example: 0.0 for d in self.donors}
        for donor in self.donors:
            sizes[donor.example] += donor.look.size
        return np.array(
            [d.look.size / sizes[d.example] / types[d.defect_type] ** 0.5 for d in self.donors]
        )

    def _choose(self, rng: Generator) -> list[Donor]:
        """The defects of one image, which are of one type."""
        first = self.donors[rng.choice(len(self.donors), p=self._weights / self._weights.sum())]
        weights = self._weights * [d.defect_type == first.defect_type for d in self.donors]
        fewest, most = self.settings.defects_per_image
        # Real parts seldom have many, and several large ones would leave no good surface.
        wanted = rng.integers(fewest, most + 1, 2).min()
        others = rng.choice(len(weights), wanted - 1, p=weights / weights.sum())
        return [first, *(self.donors[n] for n in others)]

    def _host(self, number: int, part: Part | None, donor: Donor, rng: Generator) -> Host:
        if not self.is_windowed:
            return _whole_host(part or self.part(number), self.layout)
        whereabouts = Whereabouts.of(Arrays(self.good[number]).mask(), self.layout)
        home = whereabouts.home(donor).at + complex(*rng.uniform(-60, 60, 2))
        stays = donor.bound > 0.3 or donor.pattern.sees_edge
        window = self.window(number, rng, (int(home.imag), int(home.real)) if stays else None)
        part = self.part(number, window)
        if not part.mask.any():
            window = self.window(number, rng)
            part = self.part(number, window)
        return Host(part, Surface(part.image), whereabouts, window)


@lru_cache(maxsize=1)  # the samples of one source are made together
def _whole_host(part: Part, layout: Layout) -> Host:
    return Host(part, Surface(part.image), Whereabouts.of(part.mask, layout), None)
