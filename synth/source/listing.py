"""Which files in a folder are photos."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..plumbing.files import entries, is_litter, walk
from ..plumbing.images import SUFFIXES
from .mask_files import is_drawn
from .own_outputs import is_own_folder, is_own_picture
from .vocabulary import meaning


def find_images(folder: Path) -> tuple[list[Path], list[Path]]:
    """The photos below a folder, and what was passed over, masks included."""
    images, skipped = list_files(folder)
    masks = masks_among(images, folder)
    return [path for path in images if path not in masks], skipped + sorted(masks)


def list_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The photos and masks below a folder, and its other files. Our own folders count as one."""
    images: list[Path] = []
    others: list[Path] = []

    def is_ours(subfolder: Path) -> bool:
        if found := is_own_folder(subfolder):
            others.append(subfolder)
        return found

    for path in walk(folder, leave_out=is_ours):
        (images if is_image(path) and not is_hidden(path, folder) else others).append(path)
    return images, others


def masks_among(images: Sequence[Path], folder: Path) -> set[Path]:
    """The images that both their name and their pixels show to be masks.

    A name is not enough: `bottle_label.jpg` may be a photo of a label.
    """
    stems = Counter((path.parent, path.stem) for path in images)
    named, twins = set(), set()
    for path in images:
        names = (path.stem, *path.parts[len(folder.parts) : -1], *folder.parts[-2:])
        if any(said.masks or said.annotations for said in map(meaning, names)):
            named.add(path)
        elif stems[path.parent, path.stem] > 1:
            twins.add(path)  # as `a.png` beside `a.jpg`
    drawn = set(filter(is_drawn, named | twins))
    photographed = {path.with_suffix("") for path in twins - drawn}
    return {path for path in drawn if path in named or path.with_suffix("") in photographed}


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not is_own_picture(path)


def is_hidden(path: Path, folder: Path) -> bool:
    return any(part.startswith(".") or is_litter(part) for part in path.parts[len(folder.parts) :])


def subfolders(folder: Path) -> list[Path]:
    visible = (path for path in entries(folder) if not is_hidden(path, folder))
    return [path for path in visible if path.is_dir() and not is_own_folder(path)]


def loose_files(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if not (is_hidden(path, folder) or path.is_dir())]
