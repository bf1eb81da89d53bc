"""Which real defects are examples: those under `train/`, and a count or a folder of them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np

from ..plumbing.errors import DefectsmithError, some
from ..plumbing.files import printable
from ..plumbing.progress import log
from ..recipe.schema import Settings
from .contents import read_contents
from .labelling import commonest_label
from .listing import subfolders
from .photos import Category, Photo
from .refusals import relative
from .vocabulary import meaning


def choose_examples(
    category: Category, settings: Settings, seed: int, names: Collection[str]
) -> Category:
    """`names` are all the categories of the source."""
    wanted = settings.examples
    if wanted == 0:
        return category
    chosen = [photo for photo in category.test if photo.is_filed_for_training]
    rest = [photo for photo in category.test if photo.defect_type and photo not in chosen]
    if isinstance(wanted, int):
        chosen += _draw(category.name, rest, wanted, seed)
    elif wanted and (folder := _own_folder(wanted, category.name, names)):
        # A folder inside the source keeps the masks and types that its photos have there.
        known = {photo.path.resolve(): photo for photo in category.test if photo.defect_type}
        listed = (known.get(photo.path.resolve(), photo) for photo in _read(folder, settings))
        chosen += [photo for photo in listed if photo not in chosen]
    taken = {photo.path for photo in chosen}
    if good := [photo.path for photo in category.train if photo.path in taken]:
        raise DefectsmithError(f"{some(good, 4)}: both good photos and examples of defects.")
    test = [photo for photo in category.test if photo.path not in taken]
    if rest and not any(photo.defect_type for photo in test):
        log.warning(f"{category.name}: every real defect is an example, so none is left to test.")
    return replace(category, test=test, examples=chosen)


def _draw(name: str, photos: Sequence[Photo], count: int, seed: int) -> list[Photo]:
    """One of each type in turn, in a seeded order."""
    by_type: dict[str | None, list[Photo]] = defaultdict(list)
    rng = np.random.default_rng(seed)
    for number in rng.permutation(len(photos)):
        by_type[photos[number].defect_type].append(photos[number])
    masked = [(p for p in own if p.mask and not p.mask.is_blank()) for own in by_type.values()]
    drawn = list(islice(filter(None, chain.from_iterable(zip_longest(*masked))), count))
    if len(drawn) < count:
        raise DefectsmithError(
            f"{name} has {len(drawn)} real defects with masks, too few for {count} examples. Ask "
            "for fewer, or name a folder of defective photos, which need no masks."
        )
    return sorted(drawn, key=lambda photo: photo.path)


def _own_folder(folder: Path, name: str, names: Collection[str]) -> Path | None:
    folder = folder.expanduser().resolve()
    if not folder.is_dir():
        raise DefectsmithError(f"{folder} is not a folder. `examples` takes a folder or a count.")
    below = {printable(sub.name): sub for sub in subfolders(folder)}
    if name in below or len(names) == 1 or folder.name == name:
        return below.get(name, folder)
    if below.keys().isdisjoint(names):
        raise DefectsmithError(
            f"{folder} needs a subfolder for each category that has examples: {some(names)}."
        )
    log.warning(f"{name}: {folder} has no subfolder for it.")
    return None


def _read(folder: Path, settings: Settings) -> list[Photo]:
    contents = read_contents(folder, Settings.model_construct(good_labels=settings.good_labels))
    if contents.unpaired:
        log.warning(f"{folder}: no photo matches {relative(contents.unpaired, folder)}.")
    photos = []
    for path, place in contents.places.items():
        inner, marks = path.relative_to(folder), contents.marks.get(path)
        said = {name: meaning(name) for name in inner.parts[:-1]}
        types = [name for name, own in said.items() if own.key and not (own.split and own.is_plain)]
        kind = printable(types[-1]) if types else marks and commonest_label(marks)
        if place.role != "good":
            photos.append(Photo(path, kind or "defect", marks, name=printable(inner.as_posix())))
    if skipped := len(contents.places) - len(photos):
        log.warning(f"{folder}: {skipped} photos are filed as good, so they are not examples.")
    if not photos:
        raise DefectsmithError(f"{folder} holds no photos of defects. Check `examples`.")
    return photos
