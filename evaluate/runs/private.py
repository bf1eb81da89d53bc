"""`--test`: a dataset with photos from outside it in place of its own test photos."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from synth.dataset.reader import Dataset
from synth.dataset.schema import Row
from synth.dataset.writer import Receipt
from synth.plumbing.errors import DefectsmithError
from synth.plumbing.files import printable
from synth.plumbing.images import Image, encode_png, mask_as_image
from synth.plumbing.jobs import threaded
from synth.plumbing.progress import OnProgress, log
from synth.source.discovery import warn_of_missing_masks
from synth.source.outside import find_outside, stage_outside
from synth.source.photos import Category
from synth.source.staging import StagedCategory
from synth.source.tested import tested_rows, warn_of_lost_masks
from synth.source.tracing import Tracer
from synth.source.twins import without_twins

from ..results.records import PrivateTest

_SHARED = ".private-test"


@dataclass(frozen=True)
class WithPrivateTest(Dataset):
    """One category. The files of its test rows lie in another folder."""

    tests: Dataset
    record: PrivateTest

    def image(self, name: str) -> Image:
        return self.tests.image(name) if name in self.tests.checksums else super().image(name)

    def shape(self, name: str) -> tuple[int, int]:
        return self.tests.shape(name) if name in self.tests.checksums else super().shape(name)


def with_private_tests(
    dataset: Dataset,
    categories: Sequence[str],
    photos: str | Path,
    scratch: Path,
    on_progress: OnProgress,
) -> dict[str, WithPrivateTest]:
    """Those of the categories that `photos` holds. The framed photos are kept in `scratch`."""
    found = find_outside(Path(photos).expanduser().resolve(), dataset, categories)
    return {
        own.name: _joined(dataset.only(own.name), own, scratch / str(number), on_progress)
        for number, own in enumerate(found)
    }


@contextmanager
def shared_in(
    folder: Path, shares: dict[str, WithPrivateTest]
) -> Iterator[dict[str, WithPrivateTest]]:
    """Lend the framed photos to the run's folder, which a cluster's workers can read."""
    home, moved = folder / _SHARED, {}
    shutil.rmtree(home, ignore_errors=True)  # a killed run's
    home.mkdir()
    try:
        for number, (name, share) in enumerate(shares.items()):
            root = shutil.copytree(share.tests.root, home / str(number))
            moved[name] = replace(share, tests=replace(share.tests, root=root))
        yield moved
    finally:
        shutil.rmtree(home, ignore_errors=True)


def _joined(
    dataset: Dataset, category: Category, scratch: Path, on_progress: OnProgress
) -> WithPrivateTest:
    split = stage_outside(category, dataset, scratch / "staged", without_twins, on_progress)
    staged = split.staged
    _check_labels(staged)
    rows, leaks = tested_rows(staged), _imports_made_from_tests(dataset, staged)
    checksums = _write(staged, rows, scratch / "framed")
    shutil.rmtree(scratch / "staged")

    fingerprint = hashlib.sha256(ascii((rows, checksums)).encode()).hexdigest()
    defective = sum(row.label for row in rows)
    record = PrivateTest(
        folder=printable(category.folder.name),
        fingerprint=fingerprint,
        good=len(rows) - defective,
        defective=defective,
        left_out=split.repeats | split.twins,
        unused_imports=len(leaks),
    )
    kept = [row for row in dataset.rows if row.split != "test" and row.file_name not in leaks]
    tests = Dataset(scratch / "framed", dataset.manifest, rows, checksums, fingerprint)
    return WithPrivateTest(**vars(replace(dataset, rows=kept + rows)), tests=tests, record=record)


def _check_labels(staged: StagedCategory) -> None:
    if not staged.test:
        raise DefectsmithError(
            f"{staged.source.folder} has no photo that the dataset's {staged.name} was not "
            "trained on. Name other photos with --test."
        )
    if all(item.photo.defect_type for item in staged.test):
        log.warning(
            f"{staged.name}: no good photo is left to test, so there will be no ROC-AUC. Add new "
            "ones, or make the dataset with --withhold-test."
        )
    warn_of_missing_masks(staged.source)
    warn_of_lost_masks(staged)


def _imports_made_from_tests(dataset: Dataset, staged: StagedCategory) -> set[str]:
    """`synth import` leaves these out, but it may never have seen these test photos."""
    imported = [row for row in dataset.select(staged.name, "synthetic") if row.original]
    if not imported:
        return set()
    tracer = Tracer(item.arrays.image() for item in staged.photos)

    def is_leak(row: Row) -> bool:
        trace = tracer.trace(dataset.image(row.file_name), dataset.mask(str(row.mask_file_name)))
        return bool(trace and staged.tested(trace.photo))

    verdicts = zip(imported, threaded(is_leak, imported), strict=True)
    return {row.file_name for row, verdict in verdicts if verdict}


def _write(staged: StagedCategory, rows: Sequence[Row], root: Path) -> dict[str, str]:
    receipt = Receipt()
    for item, row in zip(staged.test, rows, strict=True):
        for name in row.paths:
            image = (
                item.arrays.image() if name == row.file_name else mask_as_image(item.arrays.mask())
            )
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            receipt.write(root, name, encode_png(image))
    return receipt.checksums
