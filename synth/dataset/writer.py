"""Writing a dataset so that a stopped run resumes and nobody's files are lost."""

import hashlib
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import Field

from ..plumbing.errors import DefectsmithError, some
from ..plumbing.files import is_litter, sha256, work_folder, write_whole
from .reader import parse
from .schema import CHECKSUMS, MANIFEST, PLAN, WORK, InnerPath, Manifest, Record, is_dataset
from .verify import check_files, list_files, read_checksums


class _Plan(Record):
    """Written before any file, so that a later run knows which files are the dataset's."""

    fingerprint: str
    files: list[InnerPath]


class Receipt(Record):
    """What one job wrote."""

    checksums: dict[InnerPath, str] = Field(default_factory=dict)
    rows: dict[int, str] = Field(default_factory=dict)  # as JSON, which is smaller than a `Row`
    kinds: Counter[str] = Field(default_factory=Counter)

    def write(self, root: Path, name: str, content: bytes) -> None:
        (root / name).write_bytes(content)
        self.checksums[name] = hashlib.sha256(content).hexdigest()

    def keep(self, root: Path, job: str) -> None:
        write_whole(root / WORK / "receipts" / job, self.model_dump_json())

    @staticmethod
    def recall(root: Path, job: str) -> "Receipt | None":
        """An earlier run's receipt for this job, if its files are still whole."""
        with suppress(OSError, ValueError):
            receipt = Receipt.model_validate_json((root / WORK / "receipts" / job).read_bytes())
            if all(sha256(root / name) == digest for name, digest in receipt.checksums.items()):
                return receipt
        return None


class Writer:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.scratch = root / WORK / "scratch"

    def begin(self, fingerprint: str, files: Iterable[str], overwrite: bool) -> bool:
        """Make way for these files. False when the folder already holds them, intact."""
        previous = self._previous()
        present = list_files(self.root)
        if strays := sorted(present.keys() - {CHECKSUMS, *previous.files}):
            raise DefectsmithError(
                f"{self.root} holds files that are not part of its dataset: {some(strays)}. "
                "Move them, or choose another --out."
            )
        is_same = previous.fingerprint == fingerprint
        is_finished = CHECKSUMS in present and not (self.root / PLAN).exists()
        if is_same and is_finished and not check_files(self.root).problems():
            return False
        if present and previous.fingerprint and not (is_same and not is_finished) and not overwrite:
            what = "this dataset, with changes" if is_same else "a different dataset"
            raise DefectsmithError(
                f"{self.root} holds {what}. Replace it with --overwrite, or choose another --out."
            )
        if is_finished or not is_same or not all(present.values()):
            self._clear(present)
        plan = _Plan(fingerprint=fingerprint, files=sorted(files))
        write_whole(self.root / PLAN, plan.model_dump_json())
        for folder in {name.rpartition("/")[0] for name in plan.files}:
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        return True

    def finish(self, checksums: Mapping[str, str]) -> None:
        lines = "".join(f"{checksums[name]}  {name}\n" for name in sorted(checksums))
        (self.root / CHECKSUMS).write_bytes(lines.encode())
        (self.root / PLAN).unlink()

    def _previous(self) -> _Plan:
        if (self.root / PLAN).exists():
            return parse(_Plan, (self.root / PLAN).read_bytes(), str(self.root / PLAN))
        if not (self.root / CHECKSUMS).is_file():
            return _Plan(fingerprint="", files=[])
        try:
            fingerprint = Manifest.model_validate_json((self.root / MANIFEST).read_bytes()).plan
        except ValueError:
            fingerprint = "unreadable"
        return _Plan(fingerprint=fingerprint, files=list(read_checksums(self.root)))

    def _clear(self, files: Iterable[str]) -> None:
        # Recorded first: a run killed halfway through deleting can still tell what is ours.
        write_whole(self.root / PLAN, _Plan(fingerprint="", files=list(files)).model_dump_json())
        shutil.rmtree(self.root / WORK / "receipts", ignore_errors=True)
        for name in files:
            (self.root / name).unlink()
        for folder in sorted(
            {up for name in files for up in Path(name).parents[:-1]}, reverse=True
        ):
            with suppress(OSError):
                (self.root / folder).rmdir()


@contextmanager
def claim(root: Path) -> Iterator[Writer]:
    """Take sole charge of a new folder, an empty one, or one of our own datasets."""
    is_new = not root.exists()
    if not is_new and not _is_ours(root):
        raise DefectsmithError(f"{root} exists and is not a dataset. Choose another --out.")
    writer = Writer(root)
    try:
        with work_folder(root / WORK, is_needed=(root / PLAN).exists):
            shutil.rmtree(writer.scratch, ignore_errors=True)
            try:
                yield writer
            finally:
                shutil.rmtree(writer.scratch, ignore_errors=True)
    finally:
        if is_new:
            with suppress(OSError):  # it goes only if nothing was written
                root.rmdir()


def _is_ours(root: Path) -> bool:
    if not root.is_dir() or (root / WORK).is_symlink():
        return False
    return is_dataset(root) or all(p.name == WORK or is_litter(p.name) for p in root.iterdir())
