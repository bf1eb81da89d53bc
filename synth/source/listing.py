"""Which files in a folder are photos."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from ..plumbing.files import entries, is_litter, walk
from ..plumbing.formats import FORMAT_OF_SUFFIX, REFUSED_SUFFIXES
from ..plumbing.images import SUFFIXES
from .mask_files import is_drawn
from .own_outputs import is_own_file, is_own_folder
from .vocabulary import file_meaning, meaning

_WITH_A_WORD = re.compile(r"(.+)[-_. ][^\W\d_]+\d*")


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
    originals = _converted(images)
    return [path for path in images if path not in originals], others + sorted(originals)


def _converted(images: Sequence[Path]) -> set[Path]:
    """Files that are not read but have a photo of their name beside them, as RAW + JPEG has."""
    unread = {path for path in images if FORMAT_OF_SUFFIX[path.suffix.lower()] in REFUSED_SUFFIXES}
    if not unread:
        return unread
    copies = {path.with_suffix(""): path for path in images if path not in unread}
    twins = {path: copies.get(path.with_suffix("")) for path in unread}
    return {path for path, twin in twins.items() if twin and not is_drawn(twin)}


def masks_among(images: Sequence[Path], folder: Path) -> set[Path]:
    """The images that both their name and their pixels show to be masks.

    A name is not enough: `bottle_label.jpg` may be a photo of a label.
    """
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for path in images:
        by_folder[path.parent].append(path)
    masks: set[Path] = set()
    for parent, paths in by_folder.items():
        above = (*folder.parts[-2:], *parent.parts[len(folder.parts) :])
        is_among_masks = any(meaning(name).names_marks for name in above)
        named = (path for path in paths if is_among_masks or file_meaning(path.stem).names_marks)
        masks.update(filter(is_drawn, named))
        masks.update(_drawn_namesakes([path for path in paths if path not in masks]))
    return masks


def _drawn_namesakes(paths: Sequence[Path]) -> Iterator[Path]:
    """Masks named after a photo beside them, as `a.png` and `a_truth.png` are after `a.jpg`."""
    by_stem: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        by_stem[path.stem].append(path)
    drawn = cache(is_drawn)
    for stem, own in by_stem.items():
        longer = _WITH_A_WORD.fullmatch(stem)
        namesakes = own + (by_stem.get(longer[1], []) if longer else [])
        if len(namesakes) > 1 and any(map(drawn, own)) and not all(map(drawn, namesakes)):
            yield from filter(drawn, own)


def holds_images(folder: Path) -> bool:
    files = walk(folder, leave_out=is_own_folder)
    return any(is_image(path) and not is_hidden(path, folder) for path in files)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not is_own_file(path)


def is_hidden(path: Path, folder: Path) -> bool:
    names = (name for name in path.parts[len(folder.parts) :] if name != "..")
    return any(name.startswith(".") or is_litter(name) for name in names)


def subfolders(folder: Path) -> list[Path]:
    visible = (path for path in entries(folder) if not is_hidden(path, folder))
    return [path for path in visible if path.is_dir() and not is_own_folder(path)]


def loose_files(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if not (is_hidden(path, folder) or path.is_dir())]
