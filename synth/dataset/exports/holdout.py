"""Choosing the validation split, so that no photo's pixels lie on both of its sides."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence

from ...plumbing.progress import log
from ..labels import classes_of
from ..schema import Row

SHARE = 0.2
MOST_SHARE = 0.4  # once groups have been added for the sake of rare classes

Group = list[Row]  # rows that stay together


def held_out(rows: Sequence[Row]) -> set[str]:
    """The file names of the good and synthetic images that are `val`."""
    categories = defaultdict(list)
    for row in rows:
        if row.split in ("train", "synthetic"):
            categories[row.category].append(row)
    chosen = (group for own in categories.values() for group in _choose(_groups(own)))
    return {row.file_name for group in chosen for row in group}


def _groups(rows: Sequence[Row]) -> list[Group]:
    """One category's scenes, shuffled by their names. With only one, the next best thing."""
    scenes = {row.file_name: row.scene for row in rows}
    photos = [row.source or row.file_name for row in rows]
    choices = {
        "scene": [scenes.get(photo) or photo for photo in photos],
        "photo": photos,
        "image": [row.file_name for row in rows],
    }
    unit = next((unit for unit, keys in choices.items() if len(set(keys)) > 1), "image")
    if unit != "scene":
        log.warning(
            f"{rows[0].category}: its good photos all show one scene, so `val` shares it with "
            "`train` and will score too well. Add photos of other parts."
        )
    groups = defaultdict(list)
    for key, row in zip(choices[unit], rows, strict=True):
        groups[hashlib.sha256(key.encode()).digest()].append(row)
    return [groups[digest] for digest in sorted(groups)]


def _choose(groups: Sequence[Group]) -> list[Group]:
    # Apart, so that both sides get defects even when few photos were given any.
    flawed = [group for group in groups if _classes(group)]
    clean = [group for group in groups if not _classes(group)]
    chosen = _with_rare_classes(_share_of(flawed), flawed) + _share_of(clean)
    return chosen or (clean if flawed else [])


def _share_of(groups: Sequence[Group]) -> list[Group]:
    """At least one group and never all of them, given two."""
    room, chosen = SHARE * sum(map(len, groups)), []
    for group in groups:
        if len(group) <= room:
            chosen.append(group)
            room -= len(group)
    return chosen or ([min(groups, key=len)] if len(groups) > 1 else [])


def _with_rare_classes(chosen: Sequence[Group], groups: Sequence[Group]) -> list[Group]:
    """Leave every class something to train on, and then something to be scored on."""
    homes = Counter(name for group in groups for name in _classes(group))  # groups in `train`
    scored: set[str] = set()
    room, first, taken = MOST_SHARE * sum(map(len, groups)), set(map(id, chosen)), []
    for group in sorted(groups, key=lambda group: id(group) not in first):
        names = _classes(group)
        is_wanted = id(group) in first or (names - scored and len(group) <= room)
        if is_wanted and all(homes[name] > 1 for name in names):
            taken.append(group)
            homes.subtract(names)
            scored |= names
            room -= len(group)
    return taken or list(chosen)


def _classes(group: Group) -> set[str]:
    return {name for row in group for name in classes_of(row)}
