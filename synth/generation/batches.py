"""The jobs that workers run: each writes a batch of photos or of samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np

from ..dataset.labels import encode_owners
from ..dataset.schema import DrawnDefect, Row
from ..dataset.writer import Receipt
from ..defects.owners import settle
from ..defects.paste import Sample
from ..defects.sampler import WINDOW, Sampler
from ..plumbing.files import folder_name
from ..plumbing.images import encode_png, mask_as_image
from ..plumbing.jobs import batched
from ..source.arrays import Arrays
from .names import sample_files
from .png import VariantEncoder

PIXELS_PER_JOB = 100 * 320**2
FEWEST_PER_JOB, MOST_PER_JOB = 16, 100


@dataclass(frozen=True)
class SampleJob:
    indexes: Sequence[int]  # those that share a source come together
    sources: dict[int, Row]


def plan_samples(sampler: Sampler, sources: Sequence[Row]) -> list[SampleJob]:
    settings = sampler.settings
    pixels = WINDOW**2 if sampler.is_windowed else sampler.pixels
    per_job = min(max(PIXELS_PER_JOB // pixels, FEWEST_PER_JOB), MOST_PER_JOB)
    return [
        SampleJob(indexes, {n: sources[n] for n in map(sampler.source_of, indexes)})
        for indexes in batched(sorted(range(settings.count), key=sampler.source_of), per_job)
    ]


def write_photos(root: Path, photos: Sequence[tuple[Arrays, Row]]) -> Receipt:
    receipt = Receipt()
    for arrays, row in photos:
        receipt.write(root, row.file_name, encode_png(arrays.image()))
        if mask_name := row.object_mask or row.mask_file_name:
            receipt.write(root, mask_name, encode_png(mask_as_image(arrays.mask())))
    return receipt


def write_samples(root: Path, plan: str, sampler: Sampler, job: SampleJob) -> Receipt:
    job_name = f"{plan[:12]}-{folder_name(sampler.category)}-{job.indexes[0]}"
    if earlier := Receipt.recall(root, job_name):
        return earlier
    receipt = Receipt()
    for number, indexes in groupby(job.indexes, sampler.source_of):
        source, part = job.sources[number], None if sampler.is_windowed else sampler.part(number)
        encode_image = VariantEncoder(part.image).encode if part else encode_png
        encode_mask = _mask_encoder(part.mask.shape).encode if part else encode_png
        for index in indexes:
            sample = sampler.sample(index, part)
            image_name, mask_name = sample_files(sampler.category, index)
            receipt.write(root, image_name, encode_image(sample.image))
            receipt.write(root, mask_name, encode_mask(mask_as_image(sample.mask)))
            defects, owners = _seen(sample)
            receipt.kinds.update(defect.kind for defect in defects)
            receipt.rows[index] = Row(
                file_name=image_name,
                category=source.category,
                split="synthetic",
                label=1,
                mask_file_name=mask_name,
                object_mask=None if sample.window else source.object_mask,
                source=source.file_name,
                window=sample.window,
                defect_type=sample.defect_type,
                defects=defects,
                owners=owners,
            ).model_dump_json()
    receipt.keep(root, job_name)
    return receipt


@lru_cache(maxsize=1)
def _mask_encoder(shape: tuple[int, ...]) -> VariantEncoder:
    return VariantEncoder(np.zeros(shape, np.uint8))


def _seen(sample: Sample) -> tuple[list[DrawnDefect], str | None]:
    """The defects that no other hides, and which pixels are whose if they are several."""
    if len(sample.defects) == 1:
        return sample.defects, None
    seen, owners = settle(sample.claims, sample.mask)
    return [sample.defects[n] for n in seen], encode_owners(owners) if len(seen) > 1 else None
