"""A category's test photos as rows, whether they go into a dataset or stay outside it."""

from pathlib import PurePosixPath

from ..dataset.schema import Row
from ..plumbing.errors import some
from ..plumbing.files import folder_name
from ..plumbing.progress import log
from .staging import StagedCategory


def tested_rows(staged: StagedCategory) -> list[Row]:
    home, taken, rows = folder_name(staged.name), set[str](), []
    for item in staged.test:
        photo, original = item.photo, staged.source.origin(item.photo)
        name = unique_name(folder_name(photo.defect_type or "good"), original, taken)
        rows.append(
            Row(
                file_name=f"{home}/test/{name}",
                category=staged.name,
                split="test",
                label=1 if photo.defect_type else 0,
                mask_file_name=f"{home}/ground_truth/{name}" if photo.mask else None,
                cropped_away=item.cropped_away,
                defect_type=photo.defect_type,
                original=original,
                original_sha256=item.original_digest,
            )
        )
    return rows


def unique_name(folder: str, original: str, taken: set[str]) -> str:
    stem = folder_name(PurePosixPath(original).stem)
    name, number = f"{folder}/{stem}.png", 1
    while name.casefold() in taken:
        number += 1
        name = f"{folder}/{stem}~{number}.png"
    taken.add(name.casefold())
    return name


def warn_of_lost_masks(category: StagedCategory) -> None:
    name, origin = category.name, category.source.origin
    if blank := [origin(s.photo) for s in category.test if s.has_blank_mask]:
        log.warning(f"{name}: empty mask for {some(blank)}. Pixel metrics leave them out.")
    if widths := {origin(s.photo): s.vanished_width for s in category.test if s.vanished_width}:
        log.warning(
            f"{name}: the real defects in {some(widths)} shrink to nothing at the working "
            f"size. `smallest_defect: {min(widths.values())}` would keep them."
        )
    if outside := [origin(s.photo) for s in category.test if s.cropped_away == 1]:
        log.warning(
            f"{name}: the real defects in {some(outside)} lie away from the part, outside the "
            "crop, and will be missed. `crop: false` would keep them."
        )
