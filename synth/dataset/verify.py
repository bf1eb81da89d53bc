"""Checking a dataset's files against its checksums."""

import os
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from ..plumbing.errors import DefectsmithError, bullets, some
from ..plumbing.files import check_relative, is_litter, sha256
from ..plumbing.jobs import batched, threaded
from .schema import CHECKSUMS, MANIFEST, PLAN, WORK

FILES_PER_JOB = 64
_LINE = re.compile(r"([0-9a-f]{64}) [ *](.+)")


@dataclass(frozen=True)
class Verification:
    checksums: dict[str, str]
    changed: list[str]
    missing: list[str]
    extra: list[str]

    def problems(self) -> list[str]:
        groups = {"changed": self.changed, "missing": self.missing, "extra": self.extra}
        return [f"{what}: {some(names, 100)}" for what, names in groups.items() if names]


def check_files(root: Path, only: Container[str] | None = None) -> Verification:
    """With `only`, no other file is read, though all are looked for."""
    _require_finished(root)
    expected = read_checksums(root)
    present = list_files(root)
    names = [name for name in expected if name in present]
    if only is not None:
        names = [name for name in names if name in only or not present[name]]

    def changed_among(share: Sequence[str]) -> list[str]:
        # A link could lead out of the folder, and a pipe would never end.
        return [n for n in share if not present[n] or sha256(root / n) != expected[n]]

    changed = chain(*threaded(changed_among, batched(names, FILES_PER_JOB)))
    return Verification(
        expected,
        sorted(changed),
        sorted(expected.keys() - present.keys()),
        sorted(present.keys() - expected.keys() - {CHECKSUMS}),
    )


def verified_checksums(root: Path) -> dict[str, str]:
    verification = check_files(root)
    if problems := verification.problems():
        raise DefectsmithError(
            f"{root} is damaged:{bullets(problems)}\n"
            "Move any extra files out, then copy or generate it again. If you deleted samples, "
            "`synth prune` makes a sound dataset of the rest."
        )
    return verification.checksums


def read_checksums(root: Path) -> dict[str, str]:
    checksums = {}
    for number, line in enumerate((root / CHECKSUMS).read_bytes().splitlines(), 1):
        try:
            match = _LINE.fullmatch(line.decode())
            if not match:
                raise ValueError("it is not a checksum and a name")
            checksums[check_relative(match[2])] = match[1]
        except ValueError as error:
            raise DefectsmithError(f"{root / CHECKSUMS}, line {number}: {error}.") from error
    return checksums


def list_files(root: Path, prefix: str = "") -> dict[str, bool]:
    """Each file's name, and whether it is a plain file. Links are not followed."""
    found: dict[str, bool] = {}
    with os.scandir(root / prefix) as listing:
        for entry in listing:
            if is_litter(entry.name) or (not prefix and entry.name in (WORK, ".git")):
                continue
            if entry.is_dir(follow_symlinks=False):
                found |= list_files(root, f"{prefix}{entry.name}/")
            else:
                found[prefix + entry.name] = entry.is_file(follow_symlinks=False)
    return found


def _require_finished(root: Path) -> None:
    if not root.is_dir():
        raise DefectsmithError(f"{root} is not a folder. Make a dataset with `synth generate`.")
    has_checksums = (root / CHECKSUMS).is_file() and not (root / CHECKSUMS).is_symlink()
    if (root / PLAN).exists() or ((root / WORK).exists() and not has_checksums):
        raise DefectsmithError(f"{root} is unfinished. Run the command that began it again.")
    if not has_checksums:
        state = "is damaged" if (root / MANIFEST).exists() else "is not a dataset"
        raise DefectsmithError(
            f"{root} {state}: {CHECKSUMS} is missing. Name a folder that `synth generate` wrote."
        )
