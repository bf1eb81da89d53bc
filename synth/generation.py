"""`synth generate`: photos and a recipe in, a dataset out."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from itertools import chain
from pathlib import Path

from .dataset import card, names
from .dataset.schema import CARD, MANIFEST, METADATA, RECIPE, CategoryInfo, Manifest, Row
from .dataset.writer import Receipt, claim
from .defects.sampler import Sampler, check_effects, stage_textures
from .foreground.masks import find_parts
from .plumbing.errors import DefectsmithError
from .plumbing.files import folder_name
from .plumbing.jobs import Map, batched, job_map
from .plumbing.progress import OnProgress, log, silent, track
from .recipe.loading import load_recipe
from .recipe.schema import Recipe
from .source.discovery import discover
from .source.photos import Category
from .source.staging import PHOTOS_PER_JOB, Arrays, StagedCategory, stage

SAMPLES_PER_JOB = 100


@dataclass(frozen=True)
class Generated:
    root: Path
    samples: dict[str, int]  # by category


def generate(
    recipe: Recipe | str | Path,
    source: str | Path | None = None,
    out: str | Path = "out",
    *,
    categories: Sequence[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    on_progress: OnProgress = silent,
) -> Generated:
    """Write a dataset to `out`, or finish the one that the same call left there."""
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    found = discover(recipe, Path(source) if source else None, categories)
    settings = [recipe.settings_for(category.name) for category in found]
    check_effects(settings)
    root = Path(out).expanduser().resolve()
    _check_placement(root, found)
    recipe_text = card.resolved_recipe(recipe, [category.name for category in found])

    with claim(root) as writer, job_map(workers, scheduler) as run:
        staged = stage(found, [own.size for own in settings], writer.scratch, run, on_progress)
        textures = stage_textures(settings, writer.scratch / "textures", run, on_progress)
        plan = _fingerprint(recipe_text, [*staged, *textures.values()])
        files = chain([MANIFEST, METADATA, RECIPE, CARD], *(_files(c, recipe) for c in staged))
        if writer.begin(plan, files, overwrite):
            job = _Generation(root, recipe, plan, textures, run, on_progress, Receipt())
            infos = {c.name: job.write_category(c) for c in staged}
            whole = job.written
            manifest = Manifest(plan=plan, categories=infos)
            texts = {
                MANIFEST: manifest.model_dump_json(indent=2) + "\n",
                METADATA: "".join(row.model_dump_json() + "\n" for row in whole.rows),
                RECIPE: recipe_text,
                CARD: card.card(manifest, whole.rows, recipe.credit),
            }
            for name, text in texts.items():
                whole.write(root, name, text.encode())
            writer.finish(whole.checksums)
        else:
            log.info(f"{out} already holds this dataset.")
    return Generated(root, {c.name: own.count for c, own in zip(found, settings, strict=True)})


def _check_placement(root: Path, found: Sequence[Category]) -> None:
    if any(category.folder.resolve().is_relative_to(root) for category in found):
        raise DefectsmithError(f"{root} holds the source photos. Choose another --out.")
    homes = [folder_name(category.name).casefold() for category in found]
    if twins := [c.name for c, home in zip(found, homes, strict=True) if homes.count(home) > 1]:
        raise DefectsmithError(f"The categories {twins} would share a folder. Rename one.")


def _fingerprint(recipe_text: str, staged: Sequence[StagedCategory]) -> str:
    """Everything that the output depends on, so that a resumed run never mixes two datasets."""
    libraries = ["defectsmith", "numpy", "opencv-python-headless"]
    photos = [
        (
            c.source.origin(s.photo),
            s.photo.defect_type,
            s.original_digest,
            s.mask_digest,
            c.white_level,
        )
        for c in staged
        for s in c.train + c.test
    ]
    inputs = (recipe_text, photos, [len(c.train) for c in staged], list(map(version, libraries)))
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()


def _files(category: StagedCategory, recipe: Recipe) -> list[str]:
    indexes = range(recipe.settings_for(category.name).count)
    samples = (names.sample_files(category.name, index) for index in indexes)
    return list(chain(*samples, *(row.paths for row in names.photo_rows(category))))


@dataclass(frozen=True)
class _Generation:
    root: Path
    recipe: Recipe
    plan: str
    textures: dict[Path, StagedCategory]
    run: Map
    on_progress: OnProgress
    written: Receipt

    def write_category(self, category: StagedCategory) -> CategoryInfo:
        settings = self.recipe.settings_for(category.name)
        review = find_parts(category, settings.mask, self.run, self.on_progress)
        arrays = [item.arrays for item in category.train + category.test]
        rows = dict(zip(arrays, names.photo_rows(category), strict=True))
        sampler = Sampler.of(
            category.name, settings, self.recipe.seed, review.usable, self.textures
        )

        photo_jobs = batched(list(rows.items()), PHOTOS_PER_JOB)
        by_source = sorted(range(settings.count), key=sampler.source_of)
        sample_jobs = [
            (indexes, {n: rows[sampler.good[n]] for n in set(map(sampler.source_of, indexes))})
            for indexes in batched(by_source, SAMPLES_PER_JOB)
        ]
        receipts = chain(
            self.run(partial(_write_photos, self.root), photo_jobs),
            self.run(partial(_write_samples, self.root, self.plan, sampler), sample_jobs),
        )
        samples: list[Row] = []
        total = len(photo_jobs) + len(sample_jobs)
        for receipt in track(receipts, f"{category.name}: writing", total, self.on_progress):
            samples += receipt.rows
            self.written.checksums.update(receipt.checksums)
        self.written.rows.extend([*rows.values(), *sorted(samples, key=lambda r: r.file_name)])
        return CategoryInfo(
            size=settings.size,
            white_level=category.white_level,
            whole_frame=review.whole_frame,
            empty_masks=review.empty,
            unusual_masks=review.unusual,
        )


def _write_photos(root: Path, photos: Sequence[tuple[Arrays, Row]]) -> Receipt:
    receipt = Receipt()
    for arrays, row in photos:
        receipt.write(root, row.file_name, arrays.image())
        if mask_name := row.object_mask or row.mask_file_name:
            receipt.write(root, mask_name, arrays.mask())
    return receipt


def _write_samples(
    root: Path, plan: str, sampler: Sampler, job: tuple[Sequence[int], dict[int, Row]]
) -> Receipt:
    indexes, sources = job
    job_name = f"{plan[:12]}-{folder_name(sampler.category)}-{indexes[0]}"
    if earlier := Receipt.recall(root, job_name):
        return earlier
    receipt = Receipt()
    for index, sample in sampler.samples(indexes):
        source = sources[sampler.source_of(index)]
        image_name, mask_name = names.sample_files(sampler.category, index)
        receipt.write(root, image_name, sample.image)
        receipt.write(root, mask_name, sample.mask)
        receipt.rows.append(
            Row(
                file_name=image_name,
                category=source.category,
                split="synthetic",
                label=1,
                mask_file_name=mask_name,
                object_mask=source.object_mask,
                source=source.file_name,
                defects=sample.defects,
            )
        )
    receipt.keep(root, job_name)
    return receipt
