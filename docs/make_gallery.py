"""Redraws docs/gallery.jpg from rendered parts: python docs/make_gallery.py"""

from pathlib import Path

import numpy as np

from synth import load_recipe
from synth.defects.contents import Supplies
from synth.defects.part import Part
from synth.defects.paste import make_sample
from synth.generation.sheets import sheet, tile, zoom
from synth.recipe.kinds import Defect
from synth.recipe.schema import Settings
from synth.rendered import SAMPLE_PARTS, render
from synth_eval.inspection.pictures import encode_jpeg


def main() -> None:
    rng = np.random.default_rng(0)
    gear, weave = (Part(*render(staging, 320, rng)) for staging in SAMPLE_PARTS.values())
    supplies = Supplies(lambda rng: weave, lambda folder, rng: weave.image)
    kinds = load_recipe("general").defects | load_recipe("paper").defects
    kinds["texture"] = Defect(content="texture", textures=Path(), shape=("perlin",))
    sections = []
    for kind, defect in kinds.items():
        # The upper half of each kind's sizes, so that it shows on the page.
        larger = defect.model_copy(update={"size": (defect.size[1] / 2, defect.size[1])})
        settings, tiles = Settings(defects={kind: larger}), []
        for part in (gear, gear, weave):
            sample = make_sample(part, settings, supplies, rng)
            tiles += [tile(sample.image, sample.mask), zoom(sample.image, sample.mask)]
        sections.append(
            (f"{kind}: {' or '.join(defect.shape)}, {defect.content}, {defect.blend}", tiles)
        )
    Path(__file__).with_name("gallery.jpg").write_bytes(encode_jpeg(sheet(sections, 6), 75))


if __name__ == "__main__":
    main()
