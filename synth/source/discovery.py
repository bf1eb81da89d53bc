"""Matching a recipe's categories with the folders that are there."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..plumbing.errors import DefectsmithError, some, suggest
from ..plumbing.progress import log
from ..recipe.schema import Recipe
from .categories import category_folders
from .examples import choose_examples
from .layouts import read_category
from .listing import list_files
from .marks import Marks
from .own_outputs import holds_synthetic_defects
from .pairing import Pairing, file_of
from .photos import Category, Photo
from .places import Place

DEFAULT_SOURCE = Path("data")


def discover(recipe: Recipe, source: Path | None, chosen: Sequence[str] = ()) -> list[Category]:
    source = source_folder(recipe, source)
    found = find_categories(recipe, source)
    if not found:
        raise DefectsmithError(f"{source} holds no images. {_where_from(recipe, source)}")

    listed = list(recipe.categories or found)
    for name in chosen:
        if name not in listed:
            raise DefectsmithError(f"There is no category '{name}'. {suggest(name, listed)}")
    wanted = sorted(set(chosen or listed))
    absent = [name for name in wanted if name not in found]
    if absent == wanted:
        raise DefectsmithError(
            f"{source} holds {some(found)}, but not {some(absent, 15)}. "
            f"{_where_from(recipe, source)} The recipe 'general' takes any part."
        )
    if absent:
        log.warning(f"not in {source}, so left out: {some(absent, 15)}.")
    return [_read(name, found, recipe) for name in wanted if name in found]


def source_folder(recipe: Recipe, source: Path | None) -> Path:
    source = (source or recipe.source or DEFAULT_SOURCE).expanduser()
    if not source.is_dir():
        raise DefectsmithError(f"{source} is not a folder. {_where_from(recipe, source)}")
    source = source.resolve()
    if ours := next(filter(holds_synthetic_defects, [source, *source.parents]), None):
        raise DefectsmithError(
            f"{ours} holds synthetic defects from defectsmith. Name your photos with --source."
        )
    return source


def find_categories(recipe: Recipe, source: Path) -> dict[str, Path]:
    """A folder that the recipe lists is a category, whatever its name suggests."""
    listed = {name: source / name for name in recipe.categories if (source / name).is_dir()}
    if listed and len(listed) == len(recipe.categories) and source.name not in listed:
        return listed
    found = category_folders(source, recipe.folders)
    if isinstance(recipe.examples, Path) and len(found) > 1:
        found = {name: path for name, path in found.items() if path != recipe.examples.resolve()}
    own = {name: folder for name, folder in listed.items() if recipe.categories[name].folders}
    return listed | found | own


def _read(name: str, found: dict[str, Path], recipe: Recipe) -> Category:
    folder, settings = found[name], recipe.settings_for(name)
    category = read_category(name, folder, settings)
    if not category.train:
        raise DefectsmithError(f"{folder} has no good training images. Add some.")
    has_own_folder = settings.examples != recipe.examples
    category = choose_examples(category, settings, recipe.seed, [name] if has_own_folder else found)
    if not settings.include_test:
        category = replace(category, test=())
    if settings.mask.folder:
        category = _with_object_masks(category, settings.mask.folder.absolute())

    skipped = f", {len(category.skipped)} other files skipped" if category.skipped else ""
    names = f" ({some((path.name for path in category.skipped), 4)})" if skipped else ""
    log.info(
        f"{name}: {len(category.train)} good and {len(category.test)} test images{skipped}{names}."
    )
    if category.examples:
        log.info(f"{name}: {len(category.examples)} real defects are examples.")
    warn_of_missing_masks(category)
    return category


def warn_of_missing_masks(category: Category) -> None:
    defective = [photo for photo in category.test if photo.defect_type]
    unmasked = [category.origin(photo) for photo in defective if not photo.mask]
    if 0 < len(unmasked) < len(defective):
        log.warning(f"{category.name}: no mask for {some(unmasked)}. Pixel metrics leave them out.")


def _with_object_masks(category: Category, folder: Path) -> Category:
    if not folder.is_dir():
        raise DefectsmithError(f"{folder} is not a folder. Check `mask.folder` in the recipe.")
    own = folder / category.name
    folder = (own if own.is_dir() else folder).resolve()
    photos = [photo.path for photo in category.train]
    images = sorted(set(list_files(folder)[0]).difference(photos))
    # Each is compared with the photos as if it lay in the category's own folder.
    masks = {category.folder / path.relative_to(folder): path for path in images}
    paired = Pairing(category.folder, dict.fromkeys(photos, Place())).pair(list(masks))
    if missing := [category.origin(photo) for photo in category.train if photo.path not in paired]:
        raise DefectsmithError(
            f"{folder} has no mask for {some(missing)}. Name each mask like its image."
        )
    files = {path: tuple(masks[file_of(mark)] for mark in paired[path]) for path in photos}
    return replace(category, train=[Photo(p, mask=Marks(files[p], ground=None)) for p in photos])


def _where_from(recipe: Recipe, source: Path) -> str:
    if recipe.credit.url:
        return (
            f"Download the data from {recipe.credit.url} and unpack its category folders "
            f"into {source}, or name their folder with --source."
        )
    return "Name the folder of photos with --source, or with `source` in the recipe."
