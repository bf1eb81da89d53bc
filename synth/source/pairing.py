"""Which photo each mask or annotation belongs to. They pair by name, never by order."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from ..plumbing.errors import DefectsmithError, some
from ..plumbing.files import printable
from .annotations.regions import Annotation
from .places import Place
from .vocabulary import ANNOTATIONS, MASKS, meaning

Mark = Path | Annotation
Likeness = tuple[int, int]  # folders in common, and minus the mark's other folders

_MASK_WORD = "|".join(sorted(MASKS | ANNOTATIONS | {"ground_truth"}, key=len, reverse=True))
_SUFFIX = re.compile(rf"[-_. ]?({_MASK_WORD})(?![a-z])")
_PREFIX = re.compile(rf"\A({_MASK_WORD})[-_. ]?")
_LAST_WORD = re.compile(r"[-_. ]+[^\W\d_]+\Z")
_LAST_PART = re.compile(r"[-_. ]+[^-_. ]*\Z")


class Pairing:
    def __init__(self, root: Path, photos: Mapping[Path, Place]) -> None:
        self._root, self._places = root, photos
        self._keys = cache(self._folder_keys)
        self._photo_keys = {key for photo in photos for key in self._keys(photo.parent)}
        self._named: dict[str, dict[frozenset[str], list[Path]]] = {}
        for photo in photos:
            for name in {_folded(photo.name), _folded(photo.stem)}:
                places = self._named.setdefault(name, {})
                places.setdefault(self._keys(photo.parent), []).append(photo)

    def pair(self, marks: Sequence[Mark]) -> dict[Path, list[Mark]]:
        """Each photo's marks. Only those from the most alike folders count."""
        offers: dict[Path, list[tuple[Likeness, int]]] = defaultdict(list)
        for number, mark in enumerate(marks):
            for photo, likeness in self._owners(mark):
                offers[photo].append((likeness, number))
        paired: dict[Path, list[Mark]] = defaultdict(list)
        owners: dict[int, Path] = {}
        for photo, offered in offers.items():
            best, _ = max(offered)
            for number in (number for likeness, number in offered if likeness == best):
                if owners.setdefault(number, photo) != photo:
                    raise DefectsmithError(
                        f"{file_of(marks[number])} matches several images: "
                        f"{some([owners[number], photo])}. Give each a name of its own."
                    )
                paired[photo].append(marks[number])
        return dict(paired)

    def _owners(self, mark: Mark) -> list[tuple[Path, Likeness]]:
        name, folder = next(((n, f) for n, f in self._names(mark) if n in self._named), ("", None))
        if folder is None:
            return []
        keys, places = self._keys(folder), self._named[name]
        ranked = [
            ((len(keys & own), self._claim(photo)), photo, (len(keys & own), -len(keys - own)))
            for own in ([keys] if keys and keys in places else places)
            # `dent/000` never takes `scratch/000`'s mask, even if it has none of its own.
            if (keys - own).isdisjoint(self._photo_keys)
            for photo in places[own]
            if keys <= own or self._places[photo].role != "good" or isinstance(mark, Annotation)
        ]
        best = max((rank for rank, _, _ in ranked), default=None)
        return [(photo, likeness) for rank, photo, likeness in ranked if rank == best]

    def _claim(self, photo: Path) -> int:
        """Among photos of one name, defective ones have masks first, and good test ones next."""
        place = self._places[photo]
        return 2 if place.defect_type else int((place.role, place.split) == ("good", "test"))

    def _names(self, mark: Mark) -> Iterator[tuple[str, Path]]:
        """What its photo may be called, likeliest first, and the folder to compare."""
        if isinstance(mark, Annotation):
            yield _folded(mark.photo.name), mark.photo.parent
            if mark.file.stem != mark.photo.name:  # the photo may have been converted since
                yield _folded(mark.photo.stem), mark.photo.parent
            return
        folder, stem = mark.parent, _folded(mark.stem)
        if folder != self._root and meaning(folder.name).key not in self._photo_keys:
            yield _folded(folder.name), folder.parent  # a folder of masks for each photo
        yield stem, folder
        for word in reversed(list(_SUFFIX.finditer(stem))):
            yield stem[: word.start()] + stem[word.end() :], folder
            yield stem[: word.start()], folder
            yield _LAST_WORD.sub("", stem[: word.start()]), folder  # as `007_scratch_mask`
        stem = _PREFIX.sub("", stem)
        yield stem, folder
        if not _SUFFIX.search(stem):
            yield _LAST_PART.sub("", stem), folder  # as `007_2` and `007_scratch`

    def _folder_keys(self, folder: Path) -> frozenset[str]:
        inside = folder.is_relative_to(self._root)
        names = folder.relative_to(self._root).parts if inside else folder.parts[-1:]
        return frozenset(meaning(name).key for name in names) - {""}


def file_of(mark: Mark) -> Path:
    return mark.file if isinstance(mark, Annotation) else mark


def _folded(name: str) -> str:
    return printable(name).casefold()
