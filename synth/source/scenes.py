"""Finding the photos that are shots of one scene, without comparing every pair."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..plumbing.jobs import Map, batched, spread, threaded
from .likeness import Thumbnail, is_alike, is_same_scene

NEIGHBOURS = 64  # listed for each photo
MISSES = 2  # a photo stops looking after this many neighbours that show another scene
REPEAT_TRIES = 4
ROWS_AT_ONCE = 512


def find_scenes(
    photos: Sequence[Thumbnail], known: Iterable[tuple[int, int]] = (), run: Map = threaded
) -> list[int]:
    """For each photo, the index of its scene's first shot. `known` pairs share a scene."""
    scenes = _Scenes(photos)
    for one, other in known:
        scenes.join(one, other)
    untried = {n: iter(row) for n, row in enumerate(_nearest(photos, photos, NEIGHBOURS))}
    misses = [0] * len(photos)
    verdicts: dict[tuple[int, int], bool] = {}
    while untried:
        asked = {}
        for n, neighbours in untried.items():
            strangers = (m for m in neighbours if scenes.first_shot(m) != scenes.first_shot(n))
            if (m := next(strangers, None)) is not None:
                asked[n] = min(n, m), max(n, m)
        new = sorted(set(asked.values()).difference(verdicts))
        matches = run(_is_match, [(photos[one], photos[other]) for one, other in new])
        verdicts.update(zip(new, matches, strict=True))
        for n, pair in asked.items():
            if verdicts[pair] and scenes.can_join(*pair):
                scenes.join(*pair)
            else:
                misses[n] += 1
        untried = {n: untried[n] for n in asked if misses[n] < MISSES}
    return [scenes.first_shot(n) for n in range(len(photos))]


def find_repeats(
    photos: Sequence[Thumbnail], seen: Sequence[Thumbnail], run: Map = threaded
) -> list[int | None]:
    """For each photo, the index of one in `seen` that shows the same scene, if any does."""
    neighbours = ({n: seen[n] for n in row} for row in _nearest(photos, seen, REPEAT_TRIES))
    return list(run(_repeated, zip(photos, neighbours, strict=True)))


def _is_match(pair: tuple[Thumbnail, Thumbnail]) -> bool:
    return is_same_scene(*pair)


def _repeated(search: tuple[Thumbnail, dict[int, Thumbnail]]) -> int | None:
    photo, neighbours = search
    return next((n for n, other in neighbours.items() if is_same_scene(other, photo)), None)


class _Scenes:
    """Disjoint sets of photos, each led by its first."""

    def __init__(self, photos: Sequence[Thumbnail]) -> None:
        self._photos = photos
        self._earlier = list(range(len(photos)))

    def first_shot(self, n: int) -> int:
        while self._earlier[n] != n:
            self._earlier[n] = self._earlier[self._earlier[n]]
            n = self._earlier[n]
        return n

    def can_join(self, one: int, other: int) -> bool:
        """The first shots must be alike too, or a slow drift would chain all into one scene."""
        first, second = sorted(map(self.first_shot, (one, other)))
        if first == second or (first, second) == (one, other):
            return True
        return is_alike(self._photos[first], self._photos[second])

    def join(self, one: int, other: int) -> None:
        first, second = sorted(map(self.first_shot, (one, other)))
        self._earlier[second] = first


def _nearest(
    photos: Sequence[Thumbnail], among: Sequence[Thumbnail], count: int
) -> list[list[int]]:
    """The photos whose spectra depart from the usual one in the same way, nearest first."""
    if not photos or not among:
        return [[] for _ in photos]
    sample = np.stack([photo.spectrum for photo in spread([*photos, *among], 1000)])
    usual, scatter = sample.mean(0), sample.std(0) + 1e-6

    def directions(thumbnails: Sequence[Thumbnail]) -> np.ndarray:
        rows = (np.stack([thumbnail.spectrum for thumbnail in thumbnails]) - usual) / scatter
        return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6)

    candidates, count, nearest = directions(among), min(count, len(among)), []
    for batch in batched(photos, ROWS_AT_ONCE):
        for distances in -directions(batch) @ candidates.T:
            closest = np.argpartition(distances, count - 1)[:count]
            nearest.append(closest[np.argsort(distances[closest], kind="stable")].tolist())
    return nearest
