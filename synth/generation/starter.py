"""`synth init`: look at a folder of photos, and write a first recipe for it."""

import math
import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from ..plumbing.errors import DefectsmithError
from ..plumbing.files import write_whole
from ..plumbing.progress import OnProgress, silent
from ..recipe.loading import load_recipe
from ..source.discovery import discover
from ..source.splitting import share_to_test
from .framing import SEEN_PIXELS
from .previewing import glance

_RECIPE = """\
# Look at it with `synth preview`, then run `synth generate`.
format: 2
extends: general  # a mixture of defects that suits most parts

# The photos. A relative path starts from this file's folder.
{source}

count: {count}  # synthetic images per category
size: {size}  # the part's region gets as many pixels as a square of this side

# This recipe sees defects from about {smallest} px across in your photos. If smaller ones matter:
# smallest_defect: {half}

# A few real defects make far better synthetic ones. Name a folder of them, or a count to take
# from the masked test photos. Defective photos under train/ are examples anyway.
# examples: 5

# Ordinary drift in light, focus and position passes. Say what else is harmless:
# variation:
#   upside_down: true

# The part is found automatically. If the preview shows wrong masks, say where it is:
# mask:
#   method: region
#   region: [0.1, 0.1, 0.9, 0.9]  # left, top, right, bottom

# Change how often a kind of defect is drawn, or turn one off:
# defects:
#   scratch: {{weight: 3}}
#   chip: {{weight: 0}}

# This goes on the dataset's card.
# credit: {{text: Who took the photos, licence: Who may use them}}
"""


@dataclass(frozen=True)
class Finding:
    category: str
    good: int
    test_good: int
    test_defective: int
    examples: int
    sizes: list[tuple[int, ...]]  # (height, width), smallest first, of the images looked at
    scale: float  # original over working size
    part_area: float | None  # None for a texture
    smallest_defect: int  # that the recipe will see, in pixels of the photo


def init(
    folder: str | Path, out: str | Path = "recipe.yaml", *, on_progress: OnProgress = silent
) -> list[Finding]:
    """Say what each category in `folder` holds, and write a recipe for them to `out`."""
    folder, out = Path(folder).expanduser(), Path(out).expanduser()
    if out.exists():
        raise DefectsmithError(f"{out} already exists. Name another file with --out.")
    recipe, findings = load_recipe("general"), []
    for category in discover(recipe, folder):
        with tempfile.TemporaryDirectory() as scratch:
            framed = glance(replace(category, examples=()), recipe, Path(scratch), on_progress)
        shapes = [item.original_shape for item in framed.staged.train]
        defective = sum(photo.defect_type is not None for photo in category.test)
        aside = share_to_test(len(category.train)) if category.needs_split else 0
        findings.append(
            Finding(
                category.name,
                len(category.train) - aside,
                len(category.test) - defective + aside,
                defective,
                len(category.examples),
                sorted(set(shapes), key=math.prod),
                1 / framed.scale,
                None if framed.review.whole_frame else framed.review.median_area,
                math.ceil(SEEN_PIXELS / min(framed.scale, 1)),
            )
        )
    source = _as_seen_from(out.resolve().parent, folder).as_posix()
    line = yaml.safe_dump({"source": source}, allow_unicode=True).strip()
    smallest = max(finding.smallest_defect for finding in findings)
    sizes = {"size": recipe.size, "smallest": smallest, "half": smallest // 2}
    write_whole(out, _RECIPE.format(source=line, count=recipe.count, **sizes))
    return findings


def _as_seen_from(beside: Path, folder: Path) -> Path:
    """The folder's path for a recipe in `beside`: relative, unless it lies somewhere else."""
    if folder.is_absolute() and not folder.resolve().is_relative_to(beside):
        return folder
    try:
        return Path(os.path.relpath(folder.resolve(), beside))
    except ValueError:  # on Windows, no relative path leads to another drive
        return folder.resolve()
