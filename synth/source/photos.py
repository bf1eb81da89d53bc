"""What a source folder holds, whatever its layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..plumbing.files import printable
from .marks import Marks


@dataclass(frozen=True)
class Photo:
    path: Path
    defect_type: str | None = None  # None for a good part
    mask: Marks | None = None  # of its defects, or of the part in a training photo
    is_filed_for_training: bool = False  # a defective photo under `train/`
    name: str | None = None  # its path in a folder of examples


@dataclass(frozen=True)
class Category:
    name: str
    folder: Path
    train: Sequence[Photo]
    test: Sequence[Photo] = ()
    skipped: Sequence[Path] = ()
    examples: Sequence[Photo] = ()  # real defects to learn from, which are never tested on

    @property
    def needs_split(self) -> bool:
        """Whether there are defective test photos, but no good ones to set against them."""
        return bool(self.test) and all(photo.defect_type for photo in self.test)

    def origin(self, photo: Photo) -> str:
        """A photo's name in messages and metadata, never an absolute path."""
        inside = photo.path.is_relative_to(self.folder)
        path = photo.path.relative_to(self.folder) if inside else Path(photo.path.name)
        return photo.name or printable(path.as_posix())
