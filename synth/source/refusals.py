"""The cases where a guess could pass defective parts off as good, and the way out of each."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ..plumbing.errors import DefectsmithError, some
from ..plumbing.files import entries, printable
from .annotations.finding import FORMATS, is_sidecar, may_hold_labels
from .contents import Contents
from .labelling import Labelled
from .listing import is_hidden, subfolders
from .photos import Photo
from .vocabulary import meaning, names_a_kind

_ALL_GOOD = "If every photo shows a good part, put `folders: {{good: {}}}` in the recipe."


def check_labels(contents: Contents, labelled: Labelled, needs_good: bool) -> None:
    if labelled.unclear:
        _refuse_unclear(contents, labelled.unclear)
    if labelled.assumed:
        _refuse_unread_labels(contents, labelled.assumed)
    lost = [path for path in contents.unpaired if meaning(path.parent.name).verdict != "good"]
    if lost and (labelled.assumed or not all(photo.mask for photo in labelled.defective)):
        raise DefectsmithError(
            f"{contents.folder}: no photo matches {relative(lost, contents.folder)}, "
            "and some photos have no mask. Name each mask or annotation like its photo, or "
            "remove those that have none."
        )
    if needs_good and not any(labelled.good[split] for split in (None, "train", "val")):
        _refuse_no_good(contents, labelled.defective)
    _refuse_all_blank(labelled.defective)


def check_surroundings(folder: Path, labelled: Labelled, object_masks: Path | None) -> None:
    """--source may name a folder whose labels are in its own name, or beside it."""
    if not labelled.assumed:
        return
    said, above = meaning(folder.name), meaning(folder.parent.name)
    is_under_bad = above.is_plain and (above.verdict == "bad" or above.split == "test")
    # `bent_clip` may be a part, unless good ones lie beside it.
    is_bad = said.verdict == "bad" and (said.is_plain or not names_a_kind(folder.name))
    if is_bad or ((is_under_bad or said.verdict == "bad") and _is_in_a_layout(folder)):
        raise DefectsmithError(
            f"{folder}: by its name or place, it holds defective parts. Name a folder of good "
            f"photos with --source. {_ALL_GOOD.format('.')}"
        )
    images = folder.parent if said.split and above.is_filler else folder
    if meaning(images.name).is_filler and not labelled.defective:
        for beside in _labels_in(images.parent, {path.stem for path in labelled.assumed}):
            if not (object_masks and object_masks.resolve().is_relative_to(beside)):
                raise DefectsmithError(
                    f"{beside} may mark defects in {folder}. Name {images.parent} with --source, "
                    f"so that both are read. {_ALL_GOOD.format('.')}"
                )


def relative(paths: Iterable[Path], folder: Path) -> str:
    inner = (path.relative_to(folder) if path.is_relative_to(folder) else path for path in paths)
    return some(printable(path.as_posix()) for path in inner)


def _labels_in(folder: Path, stems: Collection[str]) -> list[Path]:
    found = []
    with suppress(PermissionError):  # it is outside --source, and may be someone else's
        for path in entries(folder):
            said = meaning(path.name)
            if (said.names_marks and not said.key) or may_hold_labels(path, stems):
                found.append(path)
    return found


def _is_in_a_layout(folder: Path) -> bool:
    """`nut/test/dent` has `nut/test/good` beside it, and `nut/bad/dent` has `nut/good`."""
    around = subfolders(folder.parent) + subfolders(folder.parent.parent)
    return any(meaning(sub.name).verdict == "good" for sub in around if sub != folder)


def _refuse_unclear(contents: Contents, unclear: Sequence[Path]) -> None:
    root = contents.folder
    sizes, counts = (Counter(p.parent for p in paths) for paths in (contents.places, unclear))
    if files := [path for path in unclear if counts[path.parent] < sizes[path.parent]]:
        raise DefectsmithError(
            f"{root}: cannot tell whether {relative(files, root)} show good parts. Sort them into "
            "good/ and bad/ under names that agree. If their whole folder is good, name it under "
            "`folders: {good: ...}` in the recipe."
        )
    where = relative([folder for folder in counts if folder != root], root)
    loose = "its loose images" if root in counts else ""
    rest = relative([folder for folder in sizes if folder not in counts and folder != root], root)
    raise DefectsmithError(
        f"{root}: cannot tell whether "
        f"{' and '.join(filter(None, [loose, where and f'the images in {where}']))} show good "
        f"parts{rest and f' (it also holds {rest})'}. Move them, or say which folder is which in "
        "the recipe, as in `folders: {good: [., a], defective: b, ignore: c}`, where `.` is this "
        "folder. If they are different parts, list them under `categories`."
    )


def _refuse_unread_labels(contents: Contents, assumed: Sequence[Path]) -> None:
    stems = {path.stem for path in assumed}
    # Where marks were read, a list of labels only repeats them.
    annotated = {path.parent for path in contents.marks}
    has_marks = all(path.parent in annotated for path in assumed)
    for path in contents.others:
        if (has_marks and not is_sidecar(path, stems)) or is_hidden(path, contents.folder):
            continue
        if may_hold_labels(path, stems):
            raise DefectsmithError(
                f"{path} seems to label the photos, and only {FORMATS} annotations are read. "
                "Export one of those, or sort the photos into good/ and bad/. "
                + _ALL_GOOD.format(".")
            )


def _refuse_no_good(contents: Contents, defective: Sequence[Photo]) -> None:
    marked = [photo for photo in defective if not contents.places[photo.path].defect_type]
    problem = f"{contents.folder} has no good training images"
    if marks := next((photo.mask for photo in marked if photo.mask), None):
        kinds = some(sorted({str(photo.defect_type) for photo in marked}))
        raise DefectsmithError(
            f"{problem}: {marks.source} and the like mark each photo ({kinds}). Add photos of good "
            "parts. If the marks outline the part, list their classes under `good_labels` in the "
            "recipe, or name the photos' folder under `folders: {good: ...}`."
        )
    if not contents.places and contents.unpaired:
        raise DefectsmithError(
            f"{problem}: {relative(contents.unpaired, contents.folder)} look like masks. If they "
            "are photos, name their folder under `folders: {good: ...}` in the recipe."
        )
    found = relative((photo.path for photo in defective[:2]), contents.folder)
    problem += f", only defective ones such as {found}" if found else ""
    raise DefectsmithError(
        f"{problem}. Add some in good/, or say where they are "
        "under `folders` in the recipe. Different parts go under `categories`."
    )


def _refuse_all_blank(defective: Sequence[Photo]) -> None:
    """One blank mask is a slip of the labeller's. All blank, they were lost in saving."""
    masks = [photo.mask for photo in defective if photo.mask]
    try:
        are_blank = bool(masks) and all(mask.is_blank() for mask in masks)
    except DefectsmithError:
        return  # it is reported with the other unreadable files
    if are_blank:
        raise DefectsmithError(
            f"The masks of the defective photos are all empty: {some(m.source for m in masks)}. "
            "Save them again as PNG, white on black, or remove them."
        )
