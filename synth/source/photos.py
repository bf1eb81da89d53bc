"""What a source folder holds, whatever its layout."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..plumbing.errors import DefectsmithError, some
from ..plumbing.files import printable

_MASK_SUFFIXES = ("", "_mask", "-mask", ".mask", "_gt", "_label", "_seg")


@dataclass(frozen=True)
class Photo:
    path: Path
    defect_type: str | None = None  # None for a good part
    mask: Path | None = None


@dataclass(frozen=True)
class Category:
    name: str
    folder: Path
    train: Sequence[Photo]
    test: Sequence[Photo] = ()
    skipped: Sequence[Path] = ()

    @property
    def needs_split(self) -> bool:
        """Whether there are defective test photos, but no good ones to set against them."""
        return bool(self.test) and all(photo.defect_type for photo in self.test)

    def origin(self, photo: Photo) -> str:
        """A photo's name in messages and metadata, never an absolute path."""
        inside = photo.path.is_relative_to(self.folder)
        path = photo.path.relative_to(self.folder) if inside else Path(photo.path.name)
        return printable(path.as_posix())


class MaskIndex:
    """Pairs masks with images by name, never by order."""

    def __init__(self, masks: Iterable[Path]) -> None:
        self._by_stem: dict[str, list[Path]] = {}
        for mask in masks:
            self._by_stem.setdefault(_key(mask.stem), []).append(mask)

    def find(self, image: Path) -> Path | None:
        stems = [_key(name + end) for name in (image.name, image.stem) for end in _MASK_SUFFIXES]
        found = [mask for stem in stems for mask in self._by_stem.get(stem, [])]
        if not found:
            return None
        closest = max(_likeness(image, mask) for mask in found)
        found = [mask for mask in found if _likeness(image, mask) == closest]
        if len(found) > 1:
            raise DefectsmithError(f"{image} matches several masks: {some(found)}. Keep one.")
        return found[0]


def with_defect_masks(photos: Sequence[Photo], masks: Sequence[Path]) -> list[Photo]:
    """`dent/000` never takes `scratch/000`'s mask, even if it has none of its own."""
    types = {_key(str(photo.defect_type)) for photo in photos}
    indexes = {
        own: MaskIndex(mask for mask in masks if _key(mask.parent.name) not in types - {own})
        for own in types
    }
    paired = [replace(p, mask=indexes[_key(str(p.defect_type))].find(p.path)) for p in photos]
    claims = Counter(photo.mask for photo in paired if photo.mask)
    if shared := [mask for mask, count in claims.items() if count > 1]:
        raise DefectsmithError(
            f"{shared[0]} matches several images. Give each image and its mask a name of its own."
        )
    return paired


def _key(name: str) -> str:
    return printable(name).casefold()


def _likeness(image: Path, mask: Path) -> tuple[int, bool]:
    """Masks in like-named folders win, then those that repeat the image's whole name."""
    folders = zip(reversed(image.parent.parts), reversed(mask.parent.parts), strict=False)
    shared = next((n for n, (a, b) in enumerate(folders) if _key(a) != _key(b)), 0)
    return shared, _key(mask.name).startswith(_key(image.name))
