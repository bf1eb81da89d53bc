"""A staged photo's arrays in the scratch folder."""

import math
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..plumbing.images import Image, Mask

MAPPED_BYTES = 2_000_000

# Height, width, channels or 0, and type. NumPy's own header takes longer to parse than the pixels.
_HEADER = struct.Struct("3Ic3x")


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
        return self._load("opaque") if self._path("opaque").exists() else None

    def keep_opaque(self, opaque: Mask) -> None:
        self._keep("opaque", opaque)

    def keep_image(self, image: Image) -> None:
        self._keep("image", image)

    def keep_small(self, image: Image) -> None:
        self._keep("small", image)

    def keep_mask(self, mask: Mask) -> None:
        self._keep("mask", mask)

    def _path(self, name: str) -> Path:
        return Path(f"{self.stem}.{name}")

    def _load(self, name: str) -> np.ndarray:
        with self._path(name).open("rb") as file:
            *sides, dtype = _HEADER.unpack(file.read(_HEADER.size))
            shape = tuple(filter(None, sides))
            # A large frame is mapped, so that a window of it reads no more than the window.
            if math.prod(shape) > MAPPED_BYTES:
                return np.memmap(file, dtype, "c", _HEADER.size, shape)
            return np.fromfile(file, dtype).reshape(shape)

    def _keep(self, name: str, array: np.ndarray) -> None:
        header = _HEADER.pack(*(*array.shape, 0)[:3], array.dtype.char.encode())
        self._path(name).unlink(missing_ok=True)  # ext4 flushes a file that is overwritten
        self._path(name).write_bytes(header + array.tobytes())
