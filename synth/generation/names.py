"""Where each image goes in a dataset. The tree is MVTec AD's, so that its readers work."""

from ..dataset.schema import Row
from ..plumbing.files import folder_name
from ..source.splitting import SplitCategory
from ..source.staging import StagedCategory
from ..source.tested import tested_rows, unique_name


def photo_rows(split: SplitCategory) -> list[Row]:
    """The rows of a category's good images, test images and examples."""
    staged = split.staged
    category, home, taken = staged.source, folder_name(staged.name), set[str]()

    rows = []
    good = [unique_name("train/good", category.origin(s.photo), taken) for s in staged.train]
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
    return rows + tested_rows(staged) + example_rows(staged)


def example_rows(staged: StagedCategory) -> list[Row]:
    # Outside the category's folder, where anomalib would test on them.
    home, taken, rows = f"examples/{folder_name(staged.name)}", set[str](), []
    for item in staged.examples:
        original = staged.source.origin(item.photo)
        name = unique_name(folder_name(str(item.photo.defect_type)), original, taken)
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


def sample_files(category: str, index: int) -> tuple[str, str]:
    """A synthetic image and its mask."""
    # Outside the category's folder, where anomalib would take them for real defects.
    home = f"synthetic/{folder_name(category)}"
    return f"{home}/images/{index:06}.png", f"{home}/masks/{index:06}.png"
