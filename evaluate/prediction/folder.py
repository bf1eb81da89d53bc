"""A batch's folder of verdicts, which never shows an earlier batch's as if they were its own."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from synth.dataset.schema import is_in_a_dataset
from synth.plumbing.errors import DefectsmithError
from synth.plumbing.files import move_files, work_folder

from ..inspection.verdicts import Prediction
from ..results.tables import write_csv

PREDICTIONS = "predictions.csv"
REGIONS = "regions.csv"
CAMERA = "camera.csv"
PICTURES = "heat_maps"
PICTURE_SUFFIX = ".heat.jpg"
REPLACED = "replaced"  # holds the last batch until the one that replaces it has succeeded


@contextmanager
def new_batch(folder: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a folder to fill, whose files appear in `folder` only if all goes well."""
    if is_in_a_dataset(folder):
        raise DefectsmithError(f"{folder} is inside a dataset. Choose another --out.")
    is_new, work, replaced = not folder.exists(), folder / ".unfinished", folder / REPLACED
    try:
        with work_folder(work, is_needed=lambda: False):
            if (earlier := _batch_files(folder)) and not overwrite:
                raise DefectsmithError(
                    f"{folder} holds an earlier batch's verdicts. "
                    "Replace them with --overwrite, or choose another --out."
                )
            move_files(earlier, folder, replaced)
            batch = Path(tempfile.mkdtemp(dir=work))  # a killed run may have left another
            yield batch
            move_files(_batch_files(batch)[::-1], batch, folder)
            if overwrite:
                move_files(_batch_files(replaced), replaced, batch)
                with suppress(OSError):
                    replaced.rmdir()
    finally:
        if is_new:
            with suppress(OSError):  # it goes only if nothing was written
                folder.rmdir()


def write_tables(folder: Path, predictions: Sequence[Prediction]) -> None:
    verdicts = ((p.file, p.score, p.threshold, p.verdict) for p in predictions)
    write_csv(folder / PREDICTIONS, ["file", "score", "threshold", "verdict"], verdicts)
    regions = (
        (p.file, r.x, r.y, r.width, r.height, r.area, r.score)
        for p in predictions
        for r in p.regions
    )
    write_csv(folder / REGIONS, ["file", "x", "y", "width", "height", "area", "score"], regions)
    if changed := [(p.file, "; ".join(p.camera_changes)) for p in predictions if p.camera_changes]:
        write_csv(folder / CAMERA, ["file", "change"], changed)


def _batch_files(folder: Path) -> list[Path]:
    """The verdicts come first: they must be the first to go and the last to arrive."""
    tables = [folder / name for name in (PREDICTIONS, REGIONS, CAMERA) if (folder / name).exists()]
    return tables + sorted((folder / PICTURES).rglob(f"*{PICTURE_SUFFIX}"))
