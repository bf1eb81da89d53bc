"""Opening a dataset, which may come from anyone."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import PIL.Image
from pydantic import BaseModel, ValidationError

from ..plumbing.errors import DefectsmithError, some
from ..plumbing.files import sha256
from ..plumbing.images import LARGEST_SIZE, Image, Mask, as_grey, read_image
from ..recipe.yaml_text import read_yaml
from .schema import CHECKSUMS, FORMAT, MANIFEST, METADATA, RECIPE, Manifest, Row, Split
from .verify import Verification, check_files, verified_checksums

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Dataset:
    root: Path
    manifest: Manifest
    rows: list[Row]
    checksums: dict[str, str]
    fingerprint: str  # the SHA-256 of SHA256SUMS

    def select(self, category: str, split: Split) -> list[Row]:
        return [row for row in self.rows if row.category == category and row.split == split]

    def only(self, category: str) -> "Dataset":
        rows = [row for row in self.rows if row.category == category]
        checksums = {path: self.checksums[path] for row in rows for path in row.paths}
        return replace(self, rows=rows, checksums=checksums)

    def recipe(self) -> dict[str, Any]:
        """The resolved recipe, with its values as text."""
        recipe = read_yaml(self.root / RECIPE)
        return recipe if isinstance(recipe, dict) else {}

    def unchanged_bytes(self, name: str) -> bytes:
        """A file's content, checked as it is read."""
        path = self.root / name
        if path.is_file() and not path.is_symlink():
            content = path.read_bytes()
            if hashlib.sha256(content).hexdigest() == self.checksums[name]:
                return content
        raise DefectsmithError(f"{path} was changed or deleted. Restore it.")

    def image(self, name: str) -> Image:
        return read_image(self.root / name)

    def shape(self, name: str) -> tuple[int, int]:
        """An image's height and width, from its header alone."""
        try:
            with PIL.Image.open(self.root / name) as image:
                return image.height, image.width
        except (OSError, PIL.Image.DecompressionBombError) as error:
            raise DefectsmithError(f"{self.root / name} cannot be read.") from error

    def mask(self, name: str) -> Mask:
        return as_grey(self.image(name)) > 127


def open_dataset(folder: str | Path) -> Dataset:
    """Verify a dataset and read its metadata. Raises if it is damaged, unfinished or newer."""
    root = Path(folder).expanduser()
    _refuse_newer(root / MANIFEST)
    return _read(root, verified_checksums(root))


def open_incomplete(folder: str | Path) -> tuple[Dataset, Verification]:
    """A dataset whose images may be missing or changed. Only its metadata is verified."""
    root, texts = Path(folder).expanduser(), (MANIFEST, METADATA, RECIPE)
    _refuse_newer(root / MANIFEST)
    files = check_files(root, only=texts)
    if lost := files.changed + [name for name in files.missing if name in texts]:
        raise DefectsmithError(
            f"{root} is damaged: {some(lost)} changed or went missing. Copy or generate it again."
        )
    return _read(root, files.checksums), files


def _read(root: Path, checksums: dict[str, str]) -> Dataset:
    for name in (MANIFEST, METADATA, RECIPE):
        if name not in checksums:
            raise DefectsmithError(f"{root} is not a dataset: it has no {name}.")
    manifest = parse(Manifest, (root / MANIFEST).read_bytes(), str(root / MANIFEST))
    rows = []
    for number, line in enumerate((root / METADATA).read_bytes().splitlines(), 1):
        place = f"{root / METADATA}, line {number}"
        row = parse(Row, line, place)
        if strays := [path for path in row.paths if path not in checksums]:
            raise DefectsmithError(f"{place}: {strays[0]} is not a file of this dataset.")
        if row.category not in manifest.categories:
            raise DefectsmithError(f"{place}: {MANIFEST} has no category '{row.category}'.")
        is_imported = row.original and not row.window  # and so its source may be unknown
        if row.split == "synthetic" and not ((row.source or is_imported) and row.mask_file_name):
            raise DefectsmithError(f"{place}: a synthetic row needs its source and its mask.")
        if row.split == "example" and not (row.label and row.mask_file_name):
            raise DefectsmithError(f"{place}: an example row needs the label 1 and a mask.")
        if row.window and (row.split != "synthetic" or max(row.window.shape) > LARGEST_SIZE):
            raise DefectsmithError(f"{place}: its window is too large, or not a synthetic image's.")
        rows.append(row)
    windowed = {(row.category, not row.window) for row in rows if row.split == "synthetic"}
    if len(windowed) > len({category for category, _ in windowed}):
        raise DefectsmithError(f"{root / METADATA}: a category mixes windows with whole images.")
    examples = {(row.category, row.file_name) for row in rows if row.split == "example"}
    good = {(row.category, row.file_name) for row in rows if row.split == "train"}
    for row in rows:
        if row.source and (row.category, row.source) not in good:
            raise DefectsmithError(f"{root / METADATA}: {row.source} is not a good training image.")
        for name in (defect.example for defect in row.defects if defect.example):
            if (row.category, name) not in examples:
                raise DefectsmithError(f"{root / METADATA}: {name} is not an example.")
    return Dataset(root, manifest, rows, checksums, sha256(root / CHECKSUMS))


def parse(model: type[Model], text: str | bytes, place: str) -> Model:
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        key = "".join(f"{step}: " for step in first["loc"])
        reason = first["msg"].removeprefix("Value error, ")
        raise DefectsmithError(f"{place} is refused: {key}{reason}.") from error


def _refuse_newer(manifest: Path) -> None:
    try:
        is_newer = (
            manifest.is_file() and json.loads(manifest.read_bytes())["format_version"] > FORMAT
        )
    except (ValueError, KeyError, TypeError, RecursionError):
        return  # damage, which the checksums name better
    if is_newer:
        raise DefectsmithError(f"{manifest.parent} has a newer format. Upgrade defectsmith.")
