"""Which files in a folder are photos."""

from pathlib import Path

from ..dataset.schema import is_dataset
from ..plumbing.files import is_litter, walk
from ..plumbing.images import SUFFIXES


def is_image(path: Path) -> bool:
    is_ours = path.name.endswith((".preview.png", ".heat.jpg"))  # may be left among the photos
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and not is_ours


def find_images(folder: Path) -> tuple[list[Path], list[Path]]:
    """The images below a folder, and the files that were passed over."""
    images: list[Path] = []
    skipped: list[Path] = []
    # A dataset written among the photos must not pass its defects off as good parts.
    for path in walk(folder, leave_out=is_dataset):
        parts = path.relative_to(folder).parts
        hidden = any(part.startswith(".") or is_litter(part) for part in parts)
        (images if is_image(path) and not hidden else skipped).append(path)
    return images, skipped
