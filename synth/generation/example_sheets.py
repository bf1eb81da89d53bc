"""What `synth preview` shows of the examples, and the proposed masks that it writes."""

from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from ..defects.sampler import Sampler
from ..examples.mixture import Mixture
from ..plumbing.files import folder_name, write_whole
from ..plumbing.images import Image, encode_png, mask_as_image, resize_mask
from ..plumbing.jobs import spread
from ..plumbing.progress import log
from ..source.own_outputs import PROPOSED
from .framing import Framed
from .names import example_rows
from .sheets import tile, zoom

MOST_SHOWN = 24  # besides those with proposed masks, which all need a look
TRANSPLANTS = 3


def example_sections(framed: Framed, sampler: Sampler) -> list[tuple[str, list[Image]]]:
    examples = list(zip(example_rows(framed.staged), framed.staged.examples, strict=True))
    drawn = spread([pair for pair in examples if not pair[1].is_proposed], MOST_SHOWN)
    shown, sections = [pair for pair in examples if pair[1].is_proposed] + drawn, []
    for number, (row, item) in enumerate(shown):
        pictures = [(item.arrays.image(), item.arrays.mask())]
        if isinstance(sampler, Mixture):
            own = [donor for donor in sampler.donors if donor.example == row.file_name]
            alone = replace(sampler, donors=own, share=1)
            indexes = range(number * TRANSPLANTS, (number + 1) * TRANSPLANTS if own else 0)
            pictures += [(s.image, s.mask) for s in map(alone.sample, indexes) if s.defect_type]
        mask = "a PROPOSED mask" if item.is_proposed else "its mask"
        title = f"example {row.original} ({row.defect_type}) with {mask}, then transplants of it"
        sections.append((title, [view(*pair) for pair in pictures for view in (tile, zoom)]))
    if framed.dropped:
        tiles = [tile(item.arrays.image()) for item in framed.dropped]
        sections.append(("examples that are not used, as no defect stands out: draw masks", tiles))
    return sections


def write_proposals(framed: Framed, out: Path) -> None:
    """Each at its photo's size, under the name that pairs it with the photo."""
    folder = out / f"{folder_name(framed.staged.name)}{PROPOSED}"
    proposed = [item for item in framed.staged.examples if item.is_proposed]
    for item in proposed:
        name = PurePosixPath(framed.staged.source.origin(item.photo))
        path = folder / name.with_name(f"{name.stem}_mask.png")
        if path.exists():  # the user may have edited it
            continue
        whole = np.zeros(framed.framing.shape(item.original_shape), bool)
        framed.framing.cut(whole)[:] = item.arrays.mask()
        write_whole(path, encode_png(mask_as_image(resize_mask(whole, item.original_shape))))
    if proposed:
        log.info(f"{folder} holds the proposed masks. Correct one, and put it beside its photo.")
