"""What the folders above an image say about it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ..plumbing.errors import DefectsmithError
from ..plumbing.files import printable
from ..recipe.schema import FolderNames
from .vocabulary import Split, meaning, names_a_kind, words

# "open" says nothing, so that the photo's own marks or name decide. "unknown" is a name that is not
# understood, and "unsure" one that casts doubt, or that contradicts the folder above it.
Role = Literal["good", "bad", "masks", "open", "unknown", "unsure", "unused"]


@dataclass(frozen=True)
class Place:
    role: Role = "open"
    split: Split | None = None
    defect_type: str | None = None
    is_type_final: bool = False  # `bad/` leaves the type to its subfolders
    is_declared: bool = False  # by the recipe's `folders`


class Places:
    """The place of each folder in a category, from the recipe's `folders` or else from names."""

    def __init__(self, root: Path, named: FolderNames | None) -> None:
        self._known = {root: Place("unused" if named else "open")}
        self._declared = _declared(root, named) if named else {}
        self._known |= self._declared

    @property
    def declared(self) -> list[Path]:
        return list(self._declared)

    def is_named_good(self, folder: Path) -> bool:
        return self._declared.get(folder, Place()).role == "good"

    def of(self, folder: Path) -> Place:
        if folder not in self._known:
            self._known[folder] = _below(self.of(folder.parent), folder.name)
        return self._known[folder]


def _declared(root: Path, named: FolderNames) -> dict[Path, Place]:
    roles = [
        (named.good, Place("good", "train", is_declared=True)),
        (named.test_good, Place("good", "test", is_declared=True)),
        (named.defective, Place("bad", is_declared=True)),
        (named.masks, Place("masks", is_declared=True)),
        (named.ignore, Place("unused", is_declared=True)),
    ]
    places: dict[Path, Place] = {}
    for names, place in roles:
        for folder in (root / name for name in names):
            if not folder.is_dir():
                raise DefectsmithError(f"{folder} is not a folder. Check `folders` in the recipe.")
            if folder in places:
                raise DefectsmithError(f"The recipe's `folders` overlap at {folder}.")
            places[folder] = _defective(place, folder.name) if place.role == "bad" else place
    return places


def _below(above: Place, name: str) -> Place:
    said = meaning(name)
    if above.role == "masks" or (above.role == "unused" and above.is_declared):
        return above
    # `missing_mask` may hold photos or masks, so its files' pixels are left to tell.
    if said.masks and said.is_plain and said.verdict != "unsure" and not names_a_kind(name):
        return Place("masks")
    if above.role in ("unused", "unsure") or said.is_filler:
        return above
    if said.split and "private" in words(name):
        return Place("unused")  # a benchmark's test photos, whose labels are secret
    if above.role == "bad":
        if said.verdict == "good":
            return Place("unsure")
        return above if above.is_type_final or said.split else _defective(above, name, True)
    if above.role == "good":
        is_other_split = above.is_declared and said.split not in (None, above.split)
        if said.verdict in ("bad", "unsure") or is_other_split:
            return Place("unsure")
        return replace(above, split=above.split or said.split)

    place = replace(above, split=above.split or said.split)
    if said.verdict == "bad":
        return _defective(place, name)
    if said.verdict:
        return replace(place, role=said.verdict)
    if said.split:
        return place
    # As in MVTec AD, a test folder that is not called good is named after its defect.
    if above.split in ("test", "val") and above.role == "open":
        return replace(_defective(place, name, True), role="unknown")
    return replace(place, role="unknown")


def _defective(place: Place, name: str, is_final: bool = False) -> Place:
    said = meaning(name)
    is_general = said.verdict == "bad" and said.is_plain and not names_a_kind(name)
    is_final = is_final or not is_general
    return replace(place, role="bad", defect_type=printable(name), is_type_final=is_final)
