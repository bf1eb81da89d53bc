"""Redraws docs/picture.jpg from the demo's dataset and model: make picture"""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from synth import open_dataset
from synth.plumbing.images import Image, as_rgb, read_image, resize
from synth_eval import load_model, predict
from synth_eval.inspection.pictures import draw_prediction, encode_jpeg

DEMO = Path("demo")
SIDE, GAP, HEADING = 256, 6, 34
PAPER, INK = 255, (40, 40, 40)
TITLES = {
    "good": "4. Verdicts: a good gear,",
    "chip": "a chip,",
    "pit": "a pit",
    "scratch": "and a scratch",
}


def main() -> None:
    picture = np.vstack([np.hstack(_synthesis()), np.hstack(_verdicts())])
    Path(__file__).with_name("picture.jpg").write_bytes(encode_jpeg(picture[:, GAP:], 90))


def _synthesis() -> list[Image]:
    dataset = open_dataset(DEMO / "dataset")
    good = dataset.select("gear", "train")[0]
    assert good.object_mask
    made = [row for row in dataset.select("gear", "synthetic") if row.source == good.file_name]
    made.sort(key=lambda row: -len({defect.kind for defect in row.defects}))
    return [
        _panel("1. A good photo", [dataset.image(good.file_name)]),
        _panel("2. The part's mask", [dataset.image(good.object_mask)]),
        _panel("3. Synthetic defects", [dataset.image(row.file_name) for row in made[:2]]),
    ]


def _verdicts() -> list[Image]:
    model = load_model(DEMO / "run/models/gear/patch-seed0.safetensors")
    panels = []
    for name, title in TITLES.items():
        ranked = sorted(predict(model, DEMO / "parts/gear/test" / name), key=lambda own: own.score)
        usual = ranked[len(ranked) // 2]  # the median, and not the one that looks best
        photo = read_image(Path(usual.file)).copy()
        panels.append(_panel(title, [draw_prediction(photo, usual, model.info.heat_range)]))
    return panels


def _panel(title: str, images: Sequence[Image]) -> Image:
    margins = (HEADING, 0), (GAP, 0), (0, 0)
    tiles = [as_rgb(resize(image, (SIDE, SIDE))) for image in images]
    panel = np.hstack([np.pad(tile, margins, constant_values=PAPER) for tile in tiles])
    corner = GAP + 2, HEADING - 9
    cv2.putText(panel, title, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.65, INK, 1, cv2.LINE_AA)
    return panel


if __name__ == "__main__":
    main()
