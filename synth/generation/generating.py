"""`synth generate`: photos and a recipe in, a dataset out."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from itertools import chain
from pathlib import Path

from ..dataset.schema import (
    CARD,
    MANIFEST,
    METADATA,
    RECIPE,
    CategoryInfo,
    Manifest,
)
from ..dataset.writer import Receipt, claim
from ..defects.sampler import check_effects, stage_textures
from ..examples.twins import without_twins
from ..foreground.drawn import drawn_digests
from ..plumbing.errors import DefectsmithError
from ..plumbing.files import folder_name
from ..plumbing.jobs import Map, batched, job_map
from ..plumbing.progress import OnProgress, log, silent, track
from ..recipe.loading import load_recipe
from ..recipe.schema import Recipe
from ..source.discovery import discover
from ..source.photos import Category
from ..source.splitting import SplitCategory, split_by_scene
from ..source.staging import PHOTOS_PER_JOB, StagedCategory, stage
from . import card, names
from .batches import plan_samples, write_photos, write_samples
from .framing import frame, survey_framing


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
        staged = stage(found, list(map(survey_framing, settings)), writer.scratch, run, on_progress)
        splits = [without_twins(split_by_scene(category, recipe.seed)) for category in staged]
        textures = stage_textures(settings, writer.scratch / "textures", run, on_progress)
        plan = _fingerprint(recipe_text + drawn_digests(settings), splits, textures.values())
        files = chain([MANIFEST, METADATA, RECIPE, CARD], *(_files(s, recipe) for s in splits))
        if writer.begin(plan, files, overwrite):
            job = _Generation(root, recipe, plan, textures, run, on_progress)
            for split in splits:
                job.write_category(split)
            writer.finish(job.write_texts(recipe_text))
        else:
            log.info(f"{out} already holds this dataset.")
    return Generated(root, {c.name: own.count for c, own in zip(found, settings, strict=True)})


def _check_placement(root: Path, found: Sequence[Category]) -> None:
    if any(category.folder.resolve().is_relative_to(root) for category in found):
        raise DefectsmithError(f"{root} holds the source photos. Choose another --out.")
    homes = [folder_name(category.name).casefold() for category in found]
    if twins := [c.name for c, home in zip(found, homes, strict=True) if homes.count(home) > 1]:
        raise DefectsmithError(f"The categories {twins} would share a folder. Rename one.")


def _fingerprint(
    recipe_text: str, splits: Sequence[SplitCategory], textures: Iterable[StagedCategory]
) -> str:
    """Everything that the output depends on, so that a resumed run never mixes two datasets."""
    libraries = ["defectsmith", "numpy", "opencv-python-headless"]
    staged = [*(split.staged for split in splits), *textures]
    photos = [
        (
            c.source.origin(s.photo),
            s.photo.defect_type,
            s.original_digest,
            s.mask_digest,
            s.photo.mask and s.photo.mask.is_boxes,
            c.levels,
        )
        for c in staged
        for s in c.photos
    ]
    scenes = [(split.scenes, split.repeats, split.twins) for split in splits]
    inputs = (
        recipe_text,
        photos,
        scenes,
        [(len(c.train), len(c.examples)) for c in staged],
        list(map(version, libraries)),
    )
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()


def _files(split: SplitCategory, recipe: Recipe) -> list[str]:
    category = split.staged
    indexes = range(recipe.settings_for(category.name).count)
    samples = (names.sample_files(category.name, index) for index in indexes)
    return list(chain(*samples, *(row.paths for row in names.photo_rows(split))))


@dataclass(frozen=True)
class _Generation:
    root: Path
    recipe: Recipe
    plan: str
    textures: dict[Path, StagedCategory]
    run: Map
    on_progress: OnProgress
    infos: dict[str, CategoryInfo] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    counts: Counter[tuple[str, str, int]] = field(default_factory=Counter)
    written: Receipt = field(default_factory=Receipt)

    def write_category(self, split: SplitCategory) -> None:
        name, settings = split.staged.name, self.recipe.settings_for(split.staged.name)
        framed = frame(split.staged, settings, self.run, self.on_progress)
        category, review = framed.staged, framed.review
        arrays = [item.arrays for item in category.photos]
        rows = dict(zip(arrays, names.photo_rows(replace(split, staged=category)), strict=True))
        sampler = framed.sampler(settings, self.recipe.seed, self.textures)

        photo_jobs = batched(list(rows.items()), PHOTOS_PER_JOB)
        sample_jobs = plan_samples(sampler, [rows[arrays] for arrays in review.usable])
        receipts = chain(
            self.run(partial(write_photos, self.root), photo_jobs),
            self.run(partial(write_samples, self.root, self.plan, sampler), sample_jobs),
        )
        samples: dict[int, str] = {}
        total = len(photo_jobs) + len(sample_jobs)
        for receipt in track(receipts, f"{name}: writing", total, self.on_progress):
            samples |= receipt.rows
            self.written.checksums.update(receipt.checksums)
            self.written.kinds.update(receipt.kinds)

        self.lines.extend(row.model_dump_json() for row in rows.values())
        self.lines.extend(samples[index] for index in range(settings.count))
        self.counts.update((name, row.split, row.label) for row in rows.values())
        self.counts[name, "synthetic", 1] = settings.count
        self.infos[name] = CategoryInfo(
            size=framed.framing.size,
            native=framed.framing.native,
            enough_size=framed.enough_size(settings),
            crop=framed.framing.crop,
            variation=framed.variation,
            black_level=category.levels.black if category.levels else 0,
            white_level=category.levels.white if category.levels else None,
            whole_frame=review.whole_frame,
            empty_masks=review.empty,
            unusual_masks=review.unusual,
            repeated_tests=split.repeats,
            repeated_examples=split.twins,
            dropped_examples=[category.source.origin(item.photo) for item in framed.dropped],
        )

    def write_texts(self, recipe_text: str) -> dict[str, str]:
        """The last files. Returns the checksums of the whole dataset."""
        manifest = Manifest(plan=self.plan, categories=self.infos)
        texts = {
            MANIFEST: manifest.model_dump_json(indent=2) + "\n",
            METADATA: "\n".join([*self.lines, ""]),
            RECIPE: recipe_text,
            CARD: card.card(manifest, self.counts, self.written.kinds, self.recipe.credit),
        }
        for name, text in texts.items():
            self.written.write(self.root, name, text.encode())
        return self.written.checksums
