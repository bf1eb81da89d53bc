"""`synth preview`: a contact sheet of masks and of each kind of defect."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..dataset.schema import is_in_a_dataset
from ..dataset.variation import vary
from ..defects.sampler import check_effects, stage_textures
from ..foreground.masks import GLANCE_IMAGES
from ..plumbing.errors import DefectsmithError
from ..plumbing.files import folder_name, write_whole
from ..plumbing.images import Image, encode_png
from ..plumbing.jobs import spread
from ..plumbing.progress import OnProgress, silent
from ..recipe.loading import load_recipe
from ..recipe.schema import Recipe
from ..source.discovery import discover
from ..source.photos import Category
from ..source.staging import stage
from .example_sheets import example_sections, write_proposals
from .framing import Framed, frame, survey_framing
from .sheets import sheet, tile, zoom

SAMPLES_PER_KIND = 4
VIEWS = 7


def preview(
    recipe: Recipe | str | Path,
    source: str | Path | None = None,
    out: str | Path = "preview",
    *,
    categories: Sequence[str] = (),
    on_progress: OnProgress = silent,
) -> list[Path]:
    """Write one sheet for each category into the folder `out`."""
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    out, paths = Path(out).expanduser(), []
    found = discover(recipe, Path(source) if source else None, categories)
    photo_folders = {photo.path.parent for category in found for photo in category.train}
    if out.resolve() in photo_folders or is_in_a_dataset(out):
        raise DefectsmithError(f"{out} holds photos or a dataset. Choose another --out.")
    for category in found:
        paths.append(out / f"{folder_name(category.name)}.preview.png")
        write_whole(paths[-1], encode_png(_category_sheet(category, recipe, out, on_progress)))
    return paths


def glance(category: Category, recipe: Recipe, scratch: Path, on_progress: OnProgress) -> Framed:
    """Stage, mask and frame a spread of a category's good images."""
    settings = recipe.settings_for(category.name)
    few = replace(category, train=spread(category.train, GLANCE_IMAGES), test=())
    (staged,) = stage([few], [survey_framing(settings)], scratch, map, on_progress)
    return frame(staged, settings, map, on_progress)


def _category_sheet(
    category: Category, recipe: Recipe, out: Path, on_progress: OnProgress
) -> Image:
    settings = recipe.settings_for(category.name)
    check_effects([settings])
    with tempfile.TemporaryDirectory() as scratch:
        framed = glance(category, recipe, Path(scratch), on_progress)
        textures = stage_textures([settings], Path(scratch, "textures"), map, on_progress)
        masks = [tile(item.arrays.image(), item.arrays.mask()) for item in framed.staged.train]
        what = "the whole frame is used" if framed.review.whole_frame else "object masks"
        sections = [(f"{category.name}: {what}", masks), _variation_section(framed, recipe.seed)]
        mixed = framed.sampler(settings, recipe.seed, textures)
        sections += example_sections(framed, mixed)
        write_proposals(framed, out)
        settings, plain = (
            mixed.settings,
            replace(framed, staged=replace(framed.staged, examples=[])),
        )
        kinds = [(kind, defect) for kind, defect in settings.defects.items() if defect.weight]
        for row, (kind, defect) in enumerate(kinds):
            alone = settings.model_copy(
                update={"defects": {kind: defect}, "defects_per_image": (1, 1)}
            )
            sampler = plain.sampler(alone, recipe.seed, textures)
            first, tiles = row * SAMPLES_PER_KIND, []
            for sample in map(sampler.sample, range(first, first + SAMPLES_PER_KIND)):
                tiles += [tile(sample.image, sample.mask), zoom(sample.image, sample.mask)]
            title = f"{kind}: {' or '.join(defect.shape)}, {defect.content}, {defect.blend}"
            sections.append((title, tiles))
    return sheet(sections)


def _variation_section(framed: Framed, seed: int) -> tuple[str, list[Image]]:
    image, rng = framed.review.usable[0].image(), np.random.default_rng(seed)
    own = framed.variation
    title = (
        f"variation: a photo, and {VIEWS} views that still count as good (turned by up to "
        f"{own.turn:g} degrees, moved by {own.shift:.0%}, {own.light:.0%} more or less light)"
    )
    return title, [tile(image), *(tile(vary(image, own, rng)) for _ in range(VIEWS))]
