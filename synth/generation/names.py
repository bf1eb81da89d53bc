"""Where each image goes in a dataset. The tree is MVTec AD's, so that its readers work."""

from pathlib import PurePosixPath

from ..dataset.schema import Row
from ..plumbing.files import folder_name
from ..source.photos import Photo
from ..source.splitting import SplitCategory
from ..source.staging import StagedCategory


def photo_rows(split: SplitCategory) -> list[Row]:
    """The rows of a category's good images, test images and examples."""
    staged = split.staged
    category, home, taken = staged.source, folder_name(staged.name), set[str]()

    def unique(folder: str, photo: Photo) -> str:
        return _unique(folder, category.origin(photo), taken)

    rows = []
    good = [unique("train/good", item.photo) for item in staged.train]
    for item, name, first_shot in zip(staged.train, good, split.scenes, strict=True):
        rows.append(
            Row(
                file_name=f"{home}/{name}",
                category=category.name,
                split="train",
                label=0,
                object_mask=f"{home}/object_masks/{name.removeprefix('train/')}",
                original=category.origin(item.photo),
                scene=f"{home}/{good[first_shot]}",
            )
        )
    for item in staged.test:
        photo = item.photo
        name = unique(folder_name(photo.defect_type or "good"), photo)
        rows.append(
            Row(
                file_name=f"{home}/test/{name}",
                category=category.name,
                split="test",
                label=1 if photo.defect_type else 0,
                mask_file_name=f"{home}/ground_truth/{name}" if photo.mask else None,
                cropped_away=item.cropped_away,
                defect_type=photo.defect_type,
                original=category.origin(photo),
                original_sha256=item.original_digest,
            )
        )
    return rows + example_rows(staged)


def example_rows(staged: StagedCategory) -> list[Row]:
    # Outside the category's folder, where anomalib would test on them.
    home, taken, rows = f"examples/{folder_name(staged.name)}", set[str](), []
    for item in staged.examples:
        original = staged.source.origin(item.photo)
        name = _unique(folder_name(str(item.photo.defect_type)), original, taken)
        rows.append(
            Row(
                file_name=f"{home}/images/{name}",
                category=staged.name,
                split="example",
                label=1,
                mask_file_name=f"{home}/masks/{name}",
                mask_proposed=item.is_proposed,
                cropped_away=item.cropped_away,
                defect_type=item.photo.defect_type,
                original=original,
                original_sha256=item.original_digest,
            )
        )
    return rows


def _unique(folder: str, original: str, taken: set[str]) -> str:
    stem = folder_name(PurePosixPath(original).stem)
    name, number = f"{folder}/{stem}.png", 1
    while name.casefold() in taken:
        number += 1
        name = f"{folder}/{stem}~{number}.png"
    taken.add(name.casefold())
    return name


def sample_files(category: str, index: int) -> tuple[str, str]:
    """A synthetic image and its mask."""
    # Outside the category's folder, where anomalib would take them for real defects.
    home = f"synthetic/{folder_name(category)}"
    return f"{home}/images/{index:06}.png", f"{home}/masks/{index:06}.png"
