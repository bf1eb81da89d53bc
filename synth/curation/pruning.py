"""`synth prune`: a new dataset without some of another's images."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..dataset.labels import classes_of
from ..dataset.reader import Dataset, open_incomplete
from ..dataset.schema import Row, is_in_a_dataset
from ..dataset.verify import FILES_PER_JOB, check_files
from ..dataset.writer import Receipt, claim
from ..plumbing.errors import DefectsmithError, some
from ..plumbing.jobs import batched, threaded
from ..plumbing.progress import OnProgress, log, silent, track
from . import choosing, texts
from .samples import files_of, kinds_of


@dataclass(frozen=True)
class Pruned:
    root: Path
    samples: int  # the synthetic images that are left
    removed: list[str]  # each `file_name` that went


def prune(
    dataset_dir: str | Path,
    out: str | Path,
    *,
    drop: str | Path | Sequence[str | Path] = (),
    kinds: str | Sequence[str] = (),
    classes: str | Sequence[str] = (),
    overwrite: bool = False,
    on_progress: OnProgress = silent,
) -> Pruned:
    """Copy a dataset to `out`, without these images and the samples whose files were deleted."""
    dataset, files = open_incomplete(dataset_dir)
    root = Path(out).expanduser().resolve()
    _check_placement(root, dataset.root)

    earlier = texts.removed_earlier(dataset)
    chosen = choosing.named(dataset, _several(drop), earlier)
    chosen |= choosing.with_labels(dataset, "kind", _several(kinds), kinds_of)
    chosen |= choosing.with_labels(dataset, "class", _several(classes), classes_of)
    deleted = choosing.with_missing_files(dataset, files.missing) - chosen
    derived = choosing.made_from(dataset, chosen) - chosen - deleted
    gone = chosen | deleted | derived
    kept = [row for row in dataset.rows if row.file_name not in gone]
    carried = dataset.checksums.keys() - (files_of(dataset.rows) - files_of(kept))
    _require_sound(dataset.root, carried)
    _require_a_dataset(dataset, kept)

    plan = hashlib.sha256(ascii((dataset.fingerprint, sorted(gone))).encode()).hexdigest()
    rewritten = texts.rewritten(dataset, kept, sorted({*earlier, *gone}), plan)
    with claim(root) as writer:
        if writer.begin(plan, carried | rewritten.keys(), overwrite):
            copies = sorted(carried - rewritten.keys())
            writer.finish(_write(dataset, root, copies, rewritten, on_progress))

    real = [r.file_name for r in dataset.rows if r.split != "synthetic" and r.file_name in gone]
    for what, names in {
        "Samples whose files were missing": sorted(deleted),
        "Samples made from a removed photo": sorted(derived),
        "Real photos": real,
        "Files that were never part of the dataset": files.extra,
    }.items():
        if names:
            log.info(f"{what} are left out: {some(names, 3)}.")
    return Pruned(root, sum(row.split == "synthetic" for row in kept), sorted(gone))


def _several(names: str | Path | Sequence[str | Path]) -> list[str]:
    return [str(names)] if isinstance(names, str | Path) else list(map(str, names))


def _check_placement(root: Path, original: Path) -> None:
    if root.exists() and any(map(root.samefile, [original, *original.resolve().parents])):
        raise DefectsmithError(f"{root} holds the dataset to prune. Choose a new folder for --out.")
    if is_in_a_dataset(root.parent):
        raise DefectsmithError(f"{root} is inside a dataset. Choose another --out.")


def _require_sound(root: Path, carried: set[str]) -> None:
    """New checksums must never vouch for a file that the old ones do not."""
    files = check_files(root, only=carried)
    if changed := [name for name in files.changed if name in carried]:
        raise DefectsmithError(
            f"{root} has files that were changed: {some(changed)}. "
            "Restore them. An image can instead be removed with --drop."
        )
    if missing := [name for name in files.missing if name in carried]:
        raise DefectsmithError(
            f"{root} lacks files that are not synthetic samples: {some(missing)}. "
            "Restore them. A real photo can instead be removed with --drop."
        )


def _require_a_dataset(dataset: Dataset, kept: Sequence[Row]) -> None:
    if len(kept) == len(dataset.rows):
        raise DefectsmithError(
            f"There is nothing to remove from {dataset.root}. "
            "Choose samples with --drop, --kind or --class."
        )
    if not any(row.split == "synthetic" for row in kept):
        raise DefectsmithError("That would leave no synthetic sample. Remove fewer.")
    emptied = {(r.category, r.split) for r in dataset.rows} - {(r.category, r.split) for r in kept}
    for category, split in sorted(emptied):
        if split == "train":
            raise DefectsmithError(f"That would leave {category} no good photo. Remove fewer.")
        if split == "synthetic":
            log.warning(f"{category} is left with no synthetic sample to train on.")


def _write(
    dataset: Dataset,
    root: Path,
    copies: Sequence[str],
    rewritten: Mapping[str, bytes],
    on_progress: OnProgress,
) -> dict[str, str]:
    """Returns the new dataset's checksums."""
    jobs = batched(copies, FILES_PER_JOB)
    list(track(threaded(partial(_copy, dataset, root), jobs), "copying", len(jobs), on_progress))
    written = Receipt(checksums={name: dataset.checksums[name] for name in copies})
    for name, content in rewritten.items():
        written.write(root, name, content)
    return written.checksums


def _copy(dataset: Dataset, root: Path, names: Collection[str]) -> None:
    # Not hard links, through which an edit to one dataset would damage the other.
    for name in names:
        (root / name).write_bytes(dataset.unchanged_bytes(name))
