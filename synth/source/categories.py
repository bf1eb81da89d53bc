"""Telling a folder of categories from the folders of one category."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..plumbing.errors import DefectsmithError, some
from ..plumbing.files import printable
from ..plumbing.progress import log
from ..recipe.schema import FolderNames
from .annotations.finding import may_hold_labels
from .labelling import STRAYS
from .listing import holds_images, is_image, loose_files, masks_among, subfolders
from .mask_files import is_drawn
from .visa import split_file_of
from .vocabulary import meaning, words


def category_folders(source: Path, named: FolderNames | None) -> dict[str, Path]:
    """The categories in a folder of categories, one category, or a plain folder."""

    def has_layout(folder: Path) -> bool:
        return (folder / named.good[0]).is_dir() if named else _has_layout(folder)

    if has_layout(source):
        return {_own_name(source): source}
    below, loose = subfolders(source), _loose_images(source)
    laid_out = list(filter(has_layout, below))
    folders = [folder for folder in below if folder in laid_out or _loose_images(folder)]
    if len(loose) > STRAYS or (not laid_out and (loose or _are_one_part(source, folders))):
        return {_own_name(source): source}

    deeper = [folder for folder in below if folder not in folders and holds_images(folder)]
    if len(deeper) == 1 and not folders:
        return category_folders(deeper[0], named)  # as when an archive unpacks into a folder
    if deeper and not folders:
        raise DefectsmithError(
            f"{source} holds images only in folders inside {some(f.name for f in deeper)}. "
            "Name one of these with --source."
        )
    if left_out := [path.name for path in (*deeper, *loose)]:
        log.warning(f"in no category, so left out: {some(left_out, 15)}.")
    return {printable(folder.name): folder for folder in folders}


def _has_layout(folder: Path) -> bool:
    """Whether its subfolders sort the photos of one part, and are not parts themselves."""
    if split_file_of(folder):
        return True
    below = {sub: meaning(sub.name) for sub in subfolders(folder)}
    telling = [sub for sub in below if _seems_to_sort(sub)]
    if len(telling) == 1 and len(below) > 1 and _only_sounds_like_a_split(telling[0], below):
        return False
    if not telling:
        return False
    # `defect_study/train/` and `face_mask/good/` are categories, whatever their names say.
    if any(below[sub].is_plain and below[sub].key and holds_images(sub) for sub in telling):
        return True
    if any(said.key and _is_sorted(sub) for sub, said in below.items()):
        return False
    return any(holds_images(sub) or below[sub].annotations for sub in telling)


def _seems_to_sort(folder: Path) -> bool:
    """Whether its name gives a label, a split or masks, and its contents do not belie that."""
    said = meaning(folder.name)
    if said.is_filler:
        return True
    trained = (sub for sub in subfolders(folder) if meaning(sub.name).split == "train")
    if any(meaning(sub.name).verdict == "good" for own in trained for sub in subfolders(own)):
        return False  # a whole category, even if it is called `mask`
    if said.verdict or said.split or not said.key:
        return True
    return said.masks and all(map(is_drawn, _loose_images(folder)[:1]))  # `face_mask` is a part


def _only_sounds_like_a_split(folder: Path, beside: Iterable[Path]) -> bool:
    """`test_tube` is a part, but `test_nuts` beside `nuts` is not."""
    said = meaning(folder.name)
    others = {word for other in beside if other != folder for word in words(other.name)}
    says_more = said.verdict or said.masks or said.is_plain
    return bool(said.split and not says_more and others.isdisjoint(words(folder.name)))


def _is_sorted(folder: Path) -> bool:
    names = (meaning(sub.name) for sub in subfolders(folder))
    return any(said.is_plain and (said.verdict == "good" or said.split) for said in names)


def _are_one_part(source: Path, folders: Sequence[Path]) -> bool:
    """Whether plain folders are classes `0` and `1`, or share their masks or labels."""
    if not folders:
        return False
    if {folder.name for folder in folders} == {"0", "1"}:
        return True
    photos = [_loose_images(folder) for folder in folders]
    stems = {path.stem for paths in photos for path in paths}
    rest = [source, *(folder for folder in subfolders(source) if folder not in folders)]
    if any(may_hold_labels(path, stems) for folder in rest for path in loose_files(folder)):
        return True
    firsts = [paths[0] for paths in photos if paths]
    if len(stems) < sum(map(len, photos)) and len(set(map(is_drawn, firsts))) > 1:
        return True  # one folder holds the masks of another
    are_numbered = len({re.sub(r"\d+", "0", folder.name) for folder in folders}) == 1
    return are_numbered and len(folders) > 1 and bool(masks_among(photos[0], source))


def _own_name(folder: Path) -> str:
    """`screw/train/good` is still the screw."""
    for name in reversed(folder.resolve().parts[1:]):
        said = meaning(name)
        if not (said.is_plain and (said.verdict == "good" or said.split == "train")):
            return printable(name)
    return "part"


def _loose_images(folder: Path) -> list[Path]:
    return list(filter(is_image, loose_files(folder)))
