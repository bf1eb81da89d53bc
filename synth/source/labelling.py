"""Deciding whether each photo shows a good part, from its folder, its marks and its name."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ..plumbing.errors import DefectsmithError, some
from ..plumbing.files import printable
from ..plumbing.jobs import threaded
from ..plumbing.progress import log
from .contents import Contents
from .marks import Marks
from .photos import Photo
from .places import Place
from .vocabulary import Split, contradicts_good, file_verdict, meaning

STRAYS = 2  # loose pictures beside labelled folders that are taken for illustrations


@dataclass
class Labelled:
    good: dict[Split | None, list[Photo]] = field(default_factory=lambda: defaultdict(list))
    defective: list[Photo] = field(default_factory=list)
    assumed: list[Path] = field(default_factory=list)  # good only because nothing says otherwise
    unclear: list[Path] = field(default_factory=list)
    left_out: list[Path] = field(default_factory=list)


def label_photos(contents: Contents) -> Labelled:
    labeller = _Labeller(contents)
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for path in contents.places:
        by_folder[path.parent].append(path)
    for paths in by_folder.values():
        labeller.add(paths, contents.places[paths[0]])
    return labeller.result


class _Labeller:
    def __init__(self, contents: Contents) -> None:
        self.root, self.marks, self.result = contents.folder, contents.marks, Labelled()
        places = {path.parent: place for path, place in contents.places.items()}
        self.has_train = any(place.split == "train" for place in places.values())
        self.has_good = any(place.role == "good" for place in places.values())
        is_sorted = [f for f, p in places.items() if p.role in ("good", "bad") or p.split]
        self.above_sorted = {parent for folder in is_sorted for parent in folder.parents}
        self.annotated = {path.parent for path in self.marks}

    def add(self, paths: list[Path], place: Place) -> None:
        """Label the photos of one folder."""
        folder = paths[0].parent
        top = self.root.joinpath(*folder.parts[len(self.root.parts) :][:1])
        if place.role == "unused":
            self.result.left_out += [] if place.is_declared else paths
        elif place.role == "unsure":
            self.result.unclear += paths
        elif place.role == "good":
            self._check_good(paths, place)
            self.result.good[place.split] += map(Photo, paths)
        elif place.defect_type:
            self.result.defective += (Photo(p, place.defect_type, self.marks.get(p)) for p in paths)
        elif folder in self.annotated:
            self._add_unlabelled(paths, place)
        elif self.has_train and not place.split and top != self.root:
            self.result.left_out += paths
        elif place.role == "unknown":
            self.result.unclear += paths
        elif folder in self.above_sorted:
            is_stray = folder == self.root and len(paths) <= STRAYS and self.has_good
            (self.result.left_out if is_stray else self.result.unclear).extend(paths)
        else:
            self._add_unlabelled(paths, place)

    def _add_unlabelled(self, paths: list[Path], place: Place) -> None:
        marked = self._marked(paths)
        said = {path: file_verdict(path.stem) for path in paths if path not in self.marks}
        if len(said) == len(paths) > 1 and set(said.values()) == {"bad"} and place.split != "test":
            self.result.unclear += paths  # the word may be part of the product's name
            return
        is_annotated = paths[0].parent in self.annotated
        # Beside `good/`, a folder with another name may be a half-annotated kind of defect.
        is_suspect = place.role == "unknown" and self.has_good
        for path in paths:
            if path in marked:
                marks = self.marks[path]
                self.result.defective.append(Photo(path, commonest_label(marks) or "defect", marks))
            elif said.get(path) == "bad":
                self.result.defective.append(Photo(path, "defect"))
            elif path in self.marks or said[path] == "good":
                self.result.good[place.split].append(Photo(path))
            elif said[path] == "unsure" or is_suspect:
                self.result.unclear.append(path)
            elif is_annotated or place.split in (None, "train"):
                self.result.good[place.split].append(Photo(path))
                self.result.assumed.append(path)
            elif place.split == "val":
                self.result.left_out.append(path)
            else:
                raise DefectsmithError(
                    f"{path.parent} holds images with no label. Sort them into good/ and bad/."
                )

    def _check_good(self, paths: list[Path], place: Place) -> None:
        """Marks or words that every photo of a good folder has are about the part itself."""
        marked = self._marked(paths)
        names_a_defect = any(
            meaning(commonest_label(self.marks[p])).verdict == "bad" for p in marked
        )
        if len(marked) == len(paths) and not names_a_defect:
            log.info(f"{paths[0].parent}: every good photo is marked, so the marks are not used.")
        elif marked:
            source = self.marks[next(iter(marked))].source
            raise DefectsmithError(
                f"{some(marked, 4)}: filed as good, but {source} marks a "
                "defect. Move the photo or remove the mark. If a class is not a defect, list it "
                "under `good_labels` in the recipe."
            )
        if not place.is_declared:
            named_bad = [path for path in paths if contradicts_good(path.stem)]
            self.result.unclear += named_bad if len(named_bad) < len(paths) else []

    def _marked(self, paths: Iterable[Path]) -> dict[Path, None]:
        candidates = [path for path in paths if path in self.marks]
        blank = threaded(lambda path: self.marks[path].is_blank(), candidates)
        return dict.fromkeys(
            p for p, is_blank in zip(candidates, blank, strict=True) if not is_blank
        )


def commonest_label(marks: Marks) -> str:
    """The class that most of a photo's regions have. Mask files name none."""
    labels = Counter(region.label for item in marks.annotations for region in item.regions)
    return printable(labels.most_common(1)[0][0]) if labels else ""
