"""A staged photo's arrays in the scratch folder."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..plumbing.images import Image, Mask

MAPPED_BYTES = 2_000_000


@dataclass(frozen=True)
class Arrays:
    """A photo and its mask at the working size, kept raw so that any worker loads them quickly."""

    stem: str

    def image(self) -> Image:
        return self._load("image")

    def small(self) -> Image:
        """Shrunk from the photo itself, so that its scene does not depend on the working size."""
        return self._load("small")

    def mask(self) -> Mask:
        return self._load("mask")

    def opaque(self) -> Mask | None:
        """What a cut-out keeps, or None for any other photo."""
        return self._load("opaque") if Path(f"{self.stem}.opaque.npy").exists() else None

    def keep_opaque(self, opaque: Mask) -> None:
        self._keep("opaque", opaque)

    def keep_image(self, image: Image) -> None:
        self._keep("image", image)

    def keep_small(self, image: Image) -> None:
        self._keep("small", image)

    def keep_mask(self, mask: Mask) -> None:
        self._keep("mask", mask)

    def _load(self, name: str) -> np.ndarray:
        path = Path(f"{self.stem}.{name}.npy")
        # A large frame is mapped, so that a window of it reads no more than the window.
        return np.load(path, "c" if path.stat().st_size > MAPPED_BYTES else None)

    def _keep(self, name: str, array: np.ndarray) -> None:
        np.save(f"{self.stem}.{name}.npy", np.array(array, order="C"))  # it may map this file
