"""A category's good photos as scenes: the unit that is dealt into folds, or set aside."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import cycle
from pathlib import PurePosixPath

import numpy as np

from synth.dataset.reader import Dataset
from synth.dataset.schema import Row
from synth.plumbing.errors import DefectsmithError
from synth.plumbing.jobs import spread

from .threshold import photos_needed

FEWEST_SCENES = 4
MOST_PROBES = 80
PROBE_SHARE = 0.1
MOST_COLLAGES = 4


class Collage(Row):
    """A large frame with several synthetic images set into their windows of it."""

    pieces: list[Row]


@dataclass(frozen=True, eq=False)
class Scene:
    """All shots of one part in one pose, and the synthetic images made from them."""

    number: int  # its place in the seed's order, which deals it into folds
    shots: list[Row] = field(default_factory=list)
    synthetic: list[Row] = field(default_factory=list)
    probes: list[Row] = field(default_factory=list)  # synthetic images that nothing learns from

    @property
    def photo(self) -> Row:
        """The shot that stands for the scene, so that each scene counts once."""
        return self.shots[0]

    @property
    def name(self) -> str:
        return self.photo.original or self.photo.file_name

    def twin(self, row: Row) -> str:
        """The shot that a synthetic image was made from, or one to stand in for it."""
        return next((s for s in self.shots if s.file_name == row.source), self.photo).file_name

    def matches(self, patterns: Sequence[str]) -> bool:
        """Whether a pattern fits a shot's path in the source folder, or its file's name."""
        paths = [PurePosixPath(shot.original or shot.file_name) for shot in self.shots]
        names = [name for path in paths for name in (str(path), path.name)]
        return any(n == p or fnmatchcase(n, p) for n in names for p in patterns)


def scenes_of(dataset: Dataset, category: str, seed: int) -> list[Scene]:
    good, synthetic = dataset.select(category, "train"), dataset.select(category, "synthetic")
    keys = _scene_keys(dataset, good)
    distinct = list(dict.fromkeys(keys.values()))
    _require_enough(category, len(good), len(distinct))

    shuffled = [distinct[n] for n in np.random.default_rng(seed).permutation(len(distinct))]
    turns = cycle(shuffled)
    homes = {name: home or next(turns) for name, home in _known_homes(synthetic, keys).items()}
    # Scenes with synthetic images come first, so that even a few are dealt evenly.
    sources = set(homes.values())
    shuffled.sort(key=lambda key: key not in sources)
    scenes = {key: Scene(number) for number, key in enumerate(shuffled)}
    for row in good:
        scenes[keys[row.file_name]].shots.append(row)
    probes = _probes(synthetic)
    probe_names = {row.file_name for row in probes}
    for row in synthetic:
        if row.file_name not in probe_names:
            scenes[homes[row.file_name]].synthetic.append(row)
    for row in _collages(probes) if synthetic and synthetic[0].window else probes:
        scenes[homes[row.file_name]].probes.append(row)
    return list(scenes.values())


def count_untraced(dataset: Dataset, category: str) -> int:
    """The imported images that are dealt to scenes by turns, and so may show a held-out photo."""
    keys = _scene_keys(dataset, dataset.select(category, "train"))
    return list(_known_homes(dataset.select(category, "synthetic"), keys).values()).count(None)


def _scene_keys(dataset: Dataset, good: Sequence[Row]) -> dict[str, str]:
    # Format 1 names no scenes, but exact copies show by their checksums.
    return {row.file_name: row.scene or dataset.checksums[row.file_name] for row in good}


def _known_homes(synthetic: Sequence[Row], keys: dict[str, str]) -> dict[str, str | None]:
    """Each synthetic image's scene. An imported one, which has an `original`, may have none."""
    homes = {row.file_name: keys.get(row.source or row.scene or "") for row in synthetic}
    if len(set(homes.values()) - {None}) < FEWEST_SCENES:  # too few to give each head its share
        homes |= {row.file_name: None for row in synthetic if row.original and not row.window}
    return homes


def _probes(synthetic: Sequence[Row]) -> list[Row]:
    count = min(MOST_PROBES, int(PROBE_SHARE * len(synthetic)))
    if synthetic and synthetic[0].window:  # each source then costs a pass over a large frame
        sources = spread(list(dict.fromkeys(row.source for row in synthetic)), MOST_COLLAGES)
        synthetic = [row for row in synthetic if row.source in sources]
        count = min(count, len(synthetic) // 2)
    return spread(synthetic, count)


def _collages(windows: Sequence[Row]) -> list[Row]:
    by_source: dict[str | None, list[Row]] = defaultdict(list)
    for row in windows:
        by_source[row.source].append(row)
    return [Collage(**dict(rows[0]), pieces=rows) for rows in by_source.values()]


def deal(scenes: Sequence[Scene], hands: int) -> list[list[Scene]]:
    """Scene n goes to hand n mod `hands`, whichever others have been set aside."""
    return [[scene for scene in scenes if scene.number % hands == n] for n in range(hands)]


def reserve(scenes: Sequence[Scene], false_reject: float) -> list[Scene]:
    """The scenes to keep from training that would flatter them: enough for the rate, up to half."""
    count = min(max(photos_needed(false_reject), len(scenes) // 5), len(scenes) // 2)
    return list(scenes[-count:])


def _require_enough(category: str, photos: int, scenes: int) -> None:
    if scenes < FEWEST_SCENES:
        repeats = f" of only {scenes} different scenes" if scenes < photos else ""
        raise DefectsmithError(
            f"{category} has {photos} good photos{repeats}, and needs {FEWEST_SCENES}. "
            "Add photos of other good parts."
        )
