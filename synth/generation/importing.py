"""`synth import`: another generator's images and the real photos in, a dataset out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import yaml

from ..dataset.schema import IMPORTED, Row
from ..dataset.writer import Receipt, claim
from ..foreground.drawn import drawn_digests
from ..plumbing.errors import DefectsmithError, some
from ..plumbing.jobs import batched, job_map
from ..plumbing.progress import OnProgress, log, silent
from ..recipe.loading import load_recipe
from ..recipe.schema import Recipe
from ..source.arrays import Arrays
from ..source.discovery import discover, find_categories, source_folder
from ..source.foreign import read_foreign
from ..source.photos import Category, Photo
from ..source.splitting import SplitCategory
from ..source.staging import PHOTOS_PER_JOB
from . import card, names
from .batches import write_photos
from .framing import Framed, frame
from .generating import (
    TEXTS,
    Generated,
    Generation,
    check_placement,
    fingerprint,
    photo_rows,
    read_and_split,
)
from .sifting import Sample, sift

_OF_DRAWING = {"count", "defects", "defects_per_image", "transplant_share"}

_POSTSCRIPT = """
## Imported images

The synthetic images and their masks come from another generator, whose licence applies too.
`synth import` only framed them as the photos are, and cannot vouch that the masks are exact.
Of {total} images, it kept {kept}, and found the photo that {traced} of those were made from.
"""


def import_images(
    images: str | Path,
    masks: str | Path,
    source: str | Path | None,
    out: str | Path,
    *,
    recipe: Recipe | str | Path = "general",
    categories: Sequence[str] = (),
    stretch: bool = False,
    withhold_test: bool = False,
    workers: int | None = None,
    overwrite: bool = False,
    on_progress: OnProgress = silent,
) -> Generated:
    """Write the dataset that `generate` would, with these images in place of its own."""
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    images, masks, root = (Path(path).expanduser().resolve() for path in (images, masks, out))
    source = source_folder(recipe, Path(source) if source else None)
    if images.is_relative_to(root) or masks.is_relative_to(root):
        raise DefectsmithError(f"{root} holds the images or their masks. Choose another --out.")
    found, foreign = _match(images, masks, source, recipe, categories)
    check_placement(root, found)
    recipe_text = _without_drawing(card.resolved_recipe(recipe, [c.name for c in found]))

    with claim(root) as writer, job_map(workers) as run:
        drafts = []
        for n, split in enumerate(read_and_split(found, recipe, writer.scratch, run, on_progress)):
            name, scratch = split.staged.name, writer.scratch / "imported" / str(n)
            framed = frame(split.staged, recipe.settings_for(name), run, on_progress)
            sifted = sift(foreign[name], framed, stretch, scratch, on_progress)
            if withhold_test:  # only now, so that images made from them have been found
                split = split.withholding()
                framed = replace(framed, staged=replace(framed.staged, test=[]))
            drafts.append(_Draft(split, framed, sifted, scratch))
        digests = drawn_digests([recipe.settings_for(category.name) for category in found])
        inputs = recipe_text + digests + ascii([draft.receipt for draft in drafts])
        plan = fingerprint(inputs, [draft.split for draft in drafts], [])
        if writer.begin(plan, chain(TEXTS, *(draft.files for draft in drafts)), overwrite):
            job = Generation(root, recipe, plan, run, on_progress)
            for draft in drafts:
                draft.write(job)
            writer.finish(job.write_texts(recipe_text, _postscript(drafts)))
        else:
            log.info(f"{out} already holds this dataset.")
    return Generated(root, {draft.split.staged.name: len(draft.kept) for draft in drafts})


def _match(
    images: Path, masks: Path, source: Path, recipe: Recipe, chosen: Sequence[str]
) -> tuple[list[Category], dict[str, list[Photo]]]:
    """The categories that have images, and those images."""
    found = discover(recipe, source, chosen)
    photos = {photo.path for c in found for photo in (*c.train, *c.test, *c.examples)}
    if images.is_relative_to(source) and any(path.is_relative_to(images) for path in photos):
        raise DefectsmithError(
            f"The images in {images} would be read as real photos. Move them out of {source}."
        )
    foreign = read_foreign(images, masks, list(find_categories(recipe, source)), photos)
    if len(found) == 1 and "" in foreign:
        foreign = {found[0].name: foreign[""]}
    if len(absent := [c.name for c in found if c.name not in foreign]) == len(found):
        raise DefectsmithError(
            f"{images} has no folder named after {some(absent)}. Put each category's images in "
            "a folder of its name, or say whose they are with one --category."
        )
    if absent:
        log.warning(f"no images in {images}, so left out: {some(absent, 15)}.")
    return [category for category in found if category.name in foreign], foreign


def _without_drawing(recipe_text: str) -> str:
    """The recipe has framed the photos, but none of its defects were drawn."""
    plain = yaml.safe_load(recipe_text)
    for settings in (plain, *plain["categories"].values()):
        for key in _OF_DRAWING:
            settings.pop(key, None)
    plain["defects"] = IMPORTED
    return yaml.safe_dump(plain, sort_keys=False, allow_unicode=True, default_flow_style=None)


@dataclass(frozen=True)
class _Draft:
    """A category that is ready to be written."""

    split: SplitCategory
    framed: Framed
    sifted: list[Sample]
    scratch: Path

    @cached_property
    def kept(self) -> list[Sample]:
        return [sample for sample in self.sifted if not sample.fault]

    @cached_property
    def photos(self) -> dict[Arrays, Row]:
        return photo_rows(self.split, self.framed)

    @cached_property
    def receipt(self) -> Receipt:
        receipt, good = Receipt(), [row for row in self.photos.values() if row.split == "train"]
        for index, sample in enumerate(self.kept):
            files, trace = names.sample_files(self.split.staged.name, index), sample.trace
            photo = good[trace.photo] if trace and trace.photo < len(good) else None
            twin = photo if trace and trace.is_upright else None
            receipt.rows[index] = Row(
                file_name=files[0],
                category=self.split.staged.name,
                split="synthetic",
                label=1,
                mask_file_name=files[1],
                object_mask=twin.object_mask if twin else None,
                source=twin.file_name if twin else None,
                scene=photo.scene if photo else None,
                defect_type=sample.photo.defect_type,
                original=sample.photo.name,
            ).model_dump_json()
            receipt.checksums.update(zip(files, sample.files.checksums.values(), strict=True))
        return receipt

    @property
    def files(self) -> list[str]:
        return [*self.receipt.checksums, *chain(*(row.paths for row in self.photos.values()))]

    def write(self, job: Generation) -> None:
        waiting = (name for sample in self.kept for name in sample.files.checksums)
        for name, final in zip(waiting, self.receipt.checksums, strict=True):
            (self.scratch / name).replace(job.root / final)
        jobs = batched(list(self.photos.items()), PHOTOS_PER_JOB)
        receipts = job.run(partial(write_photos, job.root), jobs)
        job.record(self.split, self.framed, self.photos.values(), chain(receipts, [self.receipt]))


def _postscript(drafts: Sequence[_Draft]) -> str:
    kept = [sample for draft in drafts for sample in draft.kept]
    return _POSTSCRIPT.format(
        total=sum(len(draft.sifted) for draft in drafts),
        kept=len(kept),
        traced=sum(bool(sample.trace) for sample in kept),
    )
