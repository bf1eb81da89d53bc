"""`synth generate`: photos and a recipe in, a dataset out."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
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
    Row,
)
from ..dataset.writer import Receipt, claim
from ..defects.sampler import check_effects, stage_textures
from ..foreground.drawn import drawn_digests
from ..plumbing.errors import DefectsmithError
from ..plumbing.files import folder_name
from ..plumbing.jobs import Map, batched, job_map
from ..plumbing.progress import OnProgress, log, silent, track
from ..recipe.loading import load_recipe
from ..recipe.schema import Recipe
from ..source.arrays import Arrays
from ..source.discovery import discover
from ..source.photos import Category
from ..source.splitting import SplitCategory, split_by_scene
from ..source.staging import PHOTOS_PER_JOB, StagedCategory, stage
from ..source.twins import without_twins
from . import card, names
from .batches import plan_samples, write_photos, write_samples
from .framing import Framed, frame, survey_framing

TEXTS = MANIFEST, METADATA, RECIPE, CARD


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
    withhold_test: bool = False,
    overwrite: bool = False,
    on_progress: OnProgress = silent,
) -> Generated:
    """Write a dataset to `out`, or finish the one that the same call left there."""
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    found = discover(recipe, Path(source) if source else None, categories)
    settings = [recipe.settings_for(category.name) for category in found]
    check_effects(settings)
    root = Path(out).expanduser().resolve()
    check_placement(root, found)
    recipe_text = card.resolved_recipe(recipe, [category.name for category in found])

    with claim(root) as writer, job_map(workers, scheduler) as run:
        splits = read_and_split(found, recipe, writer.scratch, run, on_progress)
        splits = [split.withholding() for split in splits] if withhold_test else splits
        textures = stage_textures(settings, writer.scratch / "textures", run, on_progress)
        plan = fingerprint(recipe_text + drawn_digests(settings), splits, textures.values())
        files = chain(TEXTS, *(_files(split, recipe) for split in splits))
        if writer.begin(plan, files, overwrite):
            job = Generation(root, recipe, plan, run, on_progress)
            for split in splits:
                job.write_category(split, textures)
            writer.finish(job.write_texts(recipe_text))
        else:
            log.info(f"{out} already holds this dataset.")
    return Generated(root, {c.name: own.count for c, own in zip(found, settings, strict=True)})


def read_and_split(
    found: Sequence[Category], recipe: Recipe, scratch: Path, run: Map, on_progress: OnProgress
) -> list[SplitCategory]:
    framings = [survey_framing(recipe.settings_for(category.name)) for category in found]
    staged = stage(found, framings, scratch, run, on_progress)
    splits = []
    for category in staged:
        split = without_twins(split_by_scene(category, recipe.seed, run))
        digests = {category.source.origin(s.photo): s.original_digest for s in category.photos}
        left_out = {digests[name]: twin for name, twin in (split.repeats | split.twins).items()}
        splits.append(replace(split, left_out=left_out))
    return splits


def check_placement(root: Path, found: Sequence[Category]) -> None:
    if any(category.folder.resolve().is_relative_to(root) for category in found):
        raise DefectsmithError(f"{root} holds the source photos. Choose another --out.")
    homes = [folder_name(category.name).casefold() for category in found]
    if twins := [c.name for c, home in zip(found, homes, strict=True) if homes.count(home) > 1]:
        raise DefectsmithError(f"The categories {twins} would share a folder. Rename one.")


def fingerprint(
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
    scenes = [(split.scenes, split.repeats, split.twins, split.withheld) for split in splits]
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


def photo_rows(split: SplitCategory, framed: Framed) -> dict[Arrays, Row]:
    arrays = [item.arrays for item in framed.staged.photos]
    return dict(zip(arrays, names.photo_rows(replace(split, staged=framed.staged)), strict=True))


@dataclass(frozen=True)
class Generation:
    root: Path
    recipe: Recipe
    plan: str
    run: Map
    on_progress: OnProgress
    infos: dict[str, CategoryInfo] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    counts: Counter[tuple[str, str, int]] = field(default_factory=Counter)
    written: Receipt = field(default_factory=Receipt)

    def write_category(self, split: SplitCategory, textures: dict[Path, StagedCategory]) -> None:
        name, settings = split.staged.name, self.recipe.settings_for(split.staged.name)
        framed = frame(split.staged, settings, self.run, self.on_progress)
        rows = photo_rows(split, framed)
        photo_jobs = batched(list(rows.items()), PHOTOS_PER_JOB)
        # Sent first, so that the workers are busy while the examples are taken apart.
        photos = self.run(partial(write_photos, self.root), photo_jobs)

        sampler = framed.sampler(settings, self.recipe.seed, textures, self.run)
        sample_jobs = plan_samples(sampler, [rows[arrays] for arrays in framed.review.usable])
        samples = self.run(partial(write_samples, self.root, self.plan, sampler), sample_jobs)
        total = len(photo_jobs) + len(sample_jobs)
        receipts = track(chain(photos, samples), f"{name}: writing", total, self.on_progress)
        self.record(split, framed, rows.values(), receipts)

    def record(
        self,
        split: SplitCategory,
        framed: Framed,
        photos: Collection[Row],
        receipts: Iterable[Receipt],
    ) -> None:
        """Take note of a category's photos and samples as they are written."""
        name, settings = split.staged.name, self.recipe.settings_for(split.staged.name)
        category, review = framed.staged, framed.review
        samples: dict[int, str] = {}
        for receipt in receipts:
            samples |= receipt.rows
            self.written.checksums.update(receipt.checksums)
            self.written.kinds.update(receipt.kinds)

        self.lines.extend(row.model_dump_json() for row in photos)
        self.lines.extend(samples[index] for index in range(len(samples)))
        self.counts.update((name, row.split, row.label) for row in photos)
        self.counts[name, "synthetic", 1] = len(samples)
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
            withheld_tests=split.withheld,
            dropped_examples=[category.source.origin(item.photo) for item in framed.dropped],
        )

    def write_texts(self, recipe_text: str, postscript: str = "") -> dict[str, str]:
        """The last files. Returns the checksums of the whole dataset."""
        manifest = Manifest(plan=self.plan, categories=self.infos)
        texts = {
            MANIFEST: manifest.model_dump_json(indent=2) + "\n",
            METADATA: "\n".join([*self.lines, ""]),
            RECIPE: recipe_text,
            CARD: card.card(manifest, self.counts, self.written.kinds, self.recipe.credit)
            + postscript,
        }
        for name, text in texts.items():
            self.written.write(self.root, name, text.encode())
        return self.written.checksums
