"""Keeping all shots of one scene on one side of the split between training and test photos."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..plumbing.errors import DefectsmithError
from ..plumbing.jobs import Map, in_batches, threaded
from ..plumbing.progress import log
from .likeness import Thumbnail
from .scenes import find_repeats, find_scenes
from .staging import PHOTOS_PER_JOB, Staged, StagedCategory

TEST_SHARE = 0.2  # of the good photos, when the folder has no good test photos

_ROBOFLOW_COPY = re.compile(r"(.+)\.rf\.[0-9A-Za-z]{16,}")


@dataclass(frozen=True)
class SplitCategory:
    """A category in which no good test photo repeats a training one."""

    staged: StagedCategory
    scenes: list[int]  # for each training photo, the index of its scene's first shot
    repeats: dict[str, str]  # test photos left out, each with the training photo that it repeats
    twins: dict[str, str] = field(default_factory=dict)  # the same, each with its example
    left_out: dict[str, str] = field(default_factory=dict)  # both, by the hash of their pixels
    withheld: dict[str, str | None] = field(default_factory=dict)

    def withholding(self) -> "SplitCategory":
        """The same training photos. Of each test photo only a hash stays, with what it repeats."""
        if self.staged.examples:
            log.warning(
                f"{self.staged.name}: its {len(self.staged.examples)} examples are real defects, "
                "and stay in the dataset. `examples: 0` would withhold them too."
            )
        verdicts = dict.fromkeys(item.original_digest for item in self.staged.test) | self.left_out
        staged = replace(self.staged, test=[])
        return SplitCategory(staged, self.scenes, {}, withheld=dict(sorted(verdicts.items())))


def split_by_scene(category: StagedCategory, seed: int, run: Map) -> SplitCategory:
    refuse_good_and_defective(category)
    good, name = category.train, category.name
    run = in_batches(run, PHOTOS_PER_JOB)  # on threads, comparisons queue for the interpreter
    thumbnails = list(run(_thumbnail, good))
    scenes = find_scenes(thumbnails, _known_copies(good), run)
    if len(set(scenes)) < len(good):
        log.info(f"{name}: the {len(good)} good photos show {_count_scenes(scenes)}.")

    twins = repeated_tests(category, thumbnails, run)
    origin = category.source.origin
    repeats = {origin(item.photo): origin(twin.photo) for item, twin in twins.items()}
    for item, twin in repeats.items():
        log.warning(f"{name}: {item} repeats the training photo {twin}, so it is not tested.")
    test = [item for item in category.test if item not in twins]

    aside: set[int] = set()
    if category.source.needs_split or (twins and test and all(s.photo.defect_type for s in test)):
        aside = _scenes_to_test(scenes, seed)
        if not aside and (twins or share_to_test(len(good))):
            raise DefectsmithError(
                f"{name}: the good photos show only {_count_scenes(scenes)}, so none is left to "
                "test on. Add photos of other good parts, or set `include_test: false`."
            )
        count = sum(scene in aside for scene in scenes)
        log.info(
            f"{name}: no test split, so seed {seed} set {count} good images aside for it "
            f"and left {len(good) - count} to train on."
        )
    moved = [_as_test(item) for item, scene in zip(good, scenes, strict=True) if scene in aside]
    kept = [n for n, scene in enumerate(scenes) if scene not in aside]
    place = {old: new for new, old in enumerate(kept)}
    staged = replace(category, train=[good[n] for n in kept], test=moved + test)
    return SplitCategory(staged, [place[scenes[n]] for n in kept], repeats)


def share_to_test(good: int) -> int:
    """How many of this many good photos are set aside, if each shows a scene of its own."""
    return round(TEST_SHARE * good)


def _scenes_to_test(scenes: Sequence[int], seed: int) -> set[int]:
    """Whole scenes in a seeded order, as many as fit the share, and never all."""
    shots = Counter(scenes)
    room = share_to_test(len(scenes))
    if not room or len(shots) < 2:
        return set()
    order = np.random.default_rng(seed).permutation(sorted(shots)).tolist()
    chosen = set()
    for scene in order:
        if shots[scene] <= room:
            chosen.add(scene)
            room -= shots[scene]
    return chosen or {min(order, key=shots.__getitem__)}


def repeated_tests(
    category: StagedCategory, trained: Sequence[Thumbnail], run: Map = threaded
) -> dict[Staged, Staged]:
    """Each good test photo that repeats a training one, with that one."""
    tests = [item for item in category.test if not item.photo.defect_type]
    by_mark = {mark: item for item in reversed(category.train) for mark in copy_marks(item)}
    found = find_repeats(list(run(_thumbnail, tests)), trained, run)
    twins = {}
    for item, repeated in zip(tests, found, strict=True):
        if copies := [by_mark[mark] for mark in copy_marks(item) if mark in by_mark]:
            twins[item] = copies[0]
        elif repeated is not None:
            twins[item] = category.train[repeated]
    return twins


def _known_copies(photos: Sequence[Staged]) -> Iterable[tuple[int, int]]:
    first: dict[str, int] = {}
    return [
        (first.setdefault(mark, n), n) for n, item in enumerate(photos) for mark in copy_marks(item)
    ]


def copy_marks(item: Staged) -> list[str]:
    """What exact copies share, and Roboflow's flipped or cropped ones: NAME_jpg.rf.HASH.jpg."""
    named = _ROBOFLOW_COPY.fullmatch(item.photo.path.stem)
    return [item.digest, f"{named[1]}.rf"] if named else [item.digest]


def refuse_good_and_defective(category: StagedCategory) -> None:
    """Compares full-size pixels, since a small defect may vanish at the working size."""
    photos = category.photos
    good = {s.original_digest: s.photo.path for s in photos if not s.photo.defect_type}
    for item in photos:
        if item.photo.defect_type and (twin := good.get(item.original_digest)):
            raise DefectsmithError(
                f"{twin} (good) and {item.photo.path} (defective) are the same image. "
                "Remove the wrong one."
            )


def _thumbnail(item: Staged) -> Thumbnail:
    return Thumbnail.of(item.arrays.small())


def _as_test(item: Staged) -> Staged:
    """A training photo's mask outlines the part. On a test photo it would mark a defect."""
    return replace(item, photo=replace(item.photo, mask=None))


def _count_scenes(scenes: Sequence[int]) -> str:
    count = len(set(scenes))
    return "1 scene" if count == 1 else f"{count} scenes"
