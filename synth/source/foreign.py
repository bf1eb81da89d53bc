"""Another generator's folder: its images, and the mask, class and category of each."""

from collections.abc import Collection, Sequence
from pathlib import Path

from ..plumbing.errors import DefectsmithError, some
from ..plumbing.files import printable
from ..plumbing.jobs import spread
from ..plumbing.progress import log
from .listing import list_files, masks_among
from .marks import Marks
from .mask_files import VOTERS, is_drawn, usual_ground
from .pairing import Pairing, file_of
from .photos import Photo
from .places import Place, Places
from .refusals import relative
from .vocabulary import meaning


def read_foreign(
    images: Path, masks: Path, categories: Sequence[str], photos: Collection[Path]
) -> dict[str, list[Photo]]:
    """The images by category, or under "" if nothing names one. `photos` are never among them."""
    pictures, mask_files = _list(images, masks, photos)
    # Each is compared with the images as if it lay in their folder.
    moved = {_as_if_in(images, path, masks): path for path in mask_files}
    paired = Pairing(images, dict.fromkeys(pictures, Place())).pair(list(moved))
    files = {path: tuple(moved[file_of(mark)] for mark in own) for path, own in paired.items()}
    used = [path for own in files.values() for path in own]
    _check_pairs(images, masks, [p for p in pictures if p not in files], used, mask_files)

    ground, found = usual_ground(used), dict[str, list[Photo]]()
    for path, name in _categories(images, pictures, categories).items():
        inner = path.relative_to(images)
        marks = Marks(files[path], ground=ground) if path in files else None
        photo = Photo(path, _class_of(inner, name), marks, name=printable(inner.as_posix()))
        found.setdefault(name, []).append(photo)
    return found


def _list(images: Path, masks: Path, photos: Collection[Path]) -> tuple[list[Path], list[Path]]:
    """The images and the masks. Either folder may lie in the other, or be the other."""
    for folder, what in ((images, "the generated images"), (masks, "their masks with --masks")):
        if not folder.is_dir():
            raise DefectsmithError(f"{folder} is not a folder. Name the folder of {what}.")
    pictures = [path for path in list_files(images)[0] if path not in photos]
    mask_files = [path for path in list_files(masks)[0] if path not in photos]
    if images.is_relative_to(masks):
        places = Places(images, None)
        among = masks_among(pictures, images)
        among.update(path for path in pictures if places.of(path.parent).role == "masks")
    else:
        among = set(mask_files)
    pictures = [path for path in pictures if path not in among]
    mask_files = sorted(set(mask_files).difference(pictures))
    if not (pictures and mask_files):
        empty, what = (masks, "masks") if pictures else (images, "images other than masks")
        raise DefectsmithError(f"{empty} holds no {what}. Check IMAGES and --masks.")
    are_drawn = (all(map(is_drawn, spread(own, VOTERS))) for own in (pictures, mask_files))
    if tuple(are_drawn) == (True, False):
        raise DefectsmithError(f"{images} seems to hold the masks. Swap IMAGES and --masks.")
    return pictures, mask_files


def _as_if_in(images: Path, mask: Path, masks: Path) -> Path:
    is_in_place = images.is_relative_to(masks) and mask.is_relative_to(images)
    return mask if is_in_place else images / mask.relative_to(masks)


def _check_pairs(
    images: Path, masks: Path, unmasked: list[Path], used: list[Path], offered: list[Path]
) -> None:
    if not (unused := sorted(set(offered).difference(used))):
        return
    if min(len(unmasked), len(unused)) > len(used):
        raise DefectsmithError(
            f"Most images have no mask ({relative(unmasked[:3], images)}), and most masks no "
            f"image ({relative(unused[:3], masks)}). Name each mask like its image."
        )
    log.warning(f"these masks match no image, so they are not used: {relative(unused, masks)}.")


def _categories(images: Path, pictures: Sequence[Path], known: Sequence[str]) -> dict[Path, str]:
    """By a folder of the category's name, below `images` or else above it."""

    def named(folders: Sequence[str]) -> str | None:
        return next((name for name in map(printable, folders) if name in known), None)

    below = {path: named(path.relative_to(images).parts[:-1]) for path in pictures}
    if not any(below.values()):
        name = known[0] if len(known) == 1 else named(images.parts[::-1])
        return dict.fromkeys(pictures, name or "")
    if rest := [path for path, name in below.items() if not name]:
        log.warning(f"not in a folder of {some(known)}, so left out: {relative(rest, images)}.")
    return {path: name for path, name in below.items() if name}


def _class_of(inner: Path, category: str) -> str:
    """The innermost folder that says more than `images`, `train` or `good` does."""
    for name in map(printable, reversed(inner.parts[:-1])):
        if name == category:
            break
        said = meaning(name)
        if said.key and said.verdict != "good" and not (said.split and said.is_plain):
            return name
    return "defect"
