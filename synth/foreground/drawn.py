"""One drawn mask that serves a whole category."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..plumbing.errors import DefectsmithError
from ..plumbing.files import sha256
from ..plumbing.images import Image, Mask, resize_mask
from ..recipe.schema import Settings
from ..source.mask_files import is_drawn, read_object_mask


@dataclass(frozen=True)
class Drawn:
    mask: Mask

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.is_file():
            raise DefectsmithError(f"{path} is not a file. Check `mask.file` in the recipe.")
        mask = read_object_mask(path)
        if not is_drawn(path):
            raise DefectsmithError(f"{path} looks like a photo. Paint the part white on black.")
        if not mask.any():
            raise DefectsmithError(f"{path} marks nothing. Paint the part white on black.")
        return cls(mask)

    def __call__(self, image: Image) -> Mask:
        return resize_mask(self.mask, image.shape)


def drawn_digests(settings: Iterable[Settings]) -> str:
    """Changes when a mask is redrawn. A bad file is refused here, before any output."""
    paths = dict.fromkeys(own.mask.file for own in settings if own.mask.file)
    for path in paths:
        Drawn.read(path)
    return "".join(map(sha256, paths))
