"""The photos that a caller hands to a model: files, folders or camera frames."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from synth.plumbing.decoding import read_photo
from synth.plumbing.errors import DefectsmithError, bullets, some
from synth.plumbing.images import Image
from synth.plumbing.jobs import threaded
from synth.plumbing.progress import log
from synth.plumbing.shared_state import warnings_ignored
from synth.source.listing import find_images, masks_among

from .info import ModelInfo
from .inputs import Size, checked_frame, prepare

SMALL_PIXELS = 16_000_000
_LARGE_FILE = threading.Lock()

Input = str | Path | NDArray
Inputs = Input | Sequence[Input]


@dataclass(frozen=True, eq=False)
class Photo:
    name: str
    source: Path | NDArray

    @property
    def is_file(self) -> bool:
        return isinstance(self.source, Path)

    @contextmanager
    def opened(self) -> Iterator[NDArray]:
        """Its pixels. Threads open only one large file at a time, which bounds their memory."""
        if not isinstance(self.source, Path):
            yield checked_frame(self.source, self.name)
            return
        with nullcontext() if _is_small(self.source) else _LARGE_FILE:
            yield read_photo(self.source).pixels


def _is_small(path: Path) -> bool:
    # Of a file that Pillow cannot open, the size is unknown.
    with suppress(Exception), warnings_ignored(), PIL.Image.open(path) as header:
        return header.width * header.height <= SMALL_PIXELS
    return False


def find_photos(inputs: Inputs) -> list[Photo]:
    is_one = isinstance(inputs, str | Path) or (isinstance(inputs, np.ndarray) and inputs.ndim < 4)
    items: list = [inputs] if is_one else list(inputs)  # type: ignore[arg-type]
    photos: dict[str, Path | NDArray] = {}
    named: dict[Path, list[Path]] = defaultdict(list)  # by folder
    skipped = []
    for number, item in enumerate(items):
        if not isinstance(item, str | Path):
            photos[f"frame {number}"] = np.asarray(item)
        elif (path := Path(item).expanduser()).is_dir():
            images, others = find_images(path)
            photos |= {str(image): image for image in images}
            skipped += others
        elif path.exists():
            photos[str(path)] = path
            named[path.parent].append(path)
        else:
            raise DefectsmithError(f"{path} does not exist. Name an image or a folder of images.")
    for folder, paths in named.items():  # a shell's `*.png` takes in the masks too
        for mask in sorted(masks_among(paths, folder)):
            photos.pop(str(mask), None)
            skipped.append(mask)
    if not photos:
        place = some(items) or "an empty list"
        raise DefectsmithError(f"There are no images in {place}, other than any masks.")
    if skipped:
        log.info(f"{len(skipped)} other files skipped ({some((p.name for p in skipped), 4)}).")
    return [Photo(name, source) for name, source in photos.items()]


def prepared(photos: Sequence[Photo], info: ModelInfo) -> Iterator[tuple[Size, Image]]:
    """Each photo's size, and the model's input. After a bad photo, the rest are only checked."""

    def read(photo: Photo) -> tuple[Size, Image] | DefectsmithError:
        try:
            with photo.opened() as pixels:
                return (pixels.shape[0], pixels.shape[1]), prepare(pixels, info, photo.name)
        except DefectsmithError as error:
            return error

    problems = []
    for result in threaded(read, photos) if len(photos) > 1 else map(read, photos):
        if isinstance(result, DefectsmithError):
            problems.append(result)
        elif not problems:
            yield result
    if problems:
        raise DefectsmithError(
            f"Replace or remove these photos, then run again:{bullets(problems)}"
        )
