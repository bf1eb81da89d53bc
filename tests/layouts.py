"""Laying out folders of photos, and reading back what was made of them."""

import numpy as np

from synth import load_recipe
from synth.source.discovery import discover

from .helpers import photo, save, write_recipe

PHOTO = photo()
BLANK = np.zeros((64, 64), np.uint8)
SPOT = np.pad(np.full((12, 12), 255, np.uint8), (20, 32))


def lay_out(folder, *names, masks=(), blanks=()):
    for listed, pixels in ((names, PHOTO), (masks, SPOT), (blanks, BLANK)):
        for name in listed:
            save(folder / name, pixels)
    return folder


def find(source, extra=""):
    return discover(load_recipe(write_recipe(source.parent / "recipe", extra)), source)


def roles(source, extra=""):
    """Each photo of the one category: "train", "test", or its defect and the area of its mask."""
    (category,) = find(source, extra)
    found = {category.origin(p): "train" for p in category.train}
    for p in [*category.test, *category.examples]:
        area = p.mask and int(p.mask.read((64, 64)).sum())
        found[category.origin(p)] = (p.defect_type, area) if p.defect_type else "test"
    return found
