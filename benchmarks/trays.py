"""Specks of 12 px on 12 MP trays, tiled from one part's good photos.

Usage: python -m benchmarks.trays PART [--size native]
"""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click
import cv2
import numpy as np
from numpy.random import Generator

import synth
from synth.foreground.automatic import Segmenter, learn_segmenter
from synth.plumbing.files import write_whole
from synth.plumbing.images import Image, as_rgb, encode_png, read_image, resize
from synth.plumbing.jobs import spread
from synth.plumbing.morphology import disk, erode
from synth.source.discovery import discover
from synth_eval.inspection.pictures import encode_jpeg

from .line import seconds_a_frame
from .measuring import EVALUATE, SYNTH, command

ROWS, COLUMNS, SIDE = 6, 8, 500
SPECK = 12
TRAYS = {"train/good": 12, "test/good": 12, "test/speck": 12}


def write_trays(part: Path, folder: Path) -> None:
    """No photo is in both a training tray and a test tray."""
    paths = [photo.path for photo in discover(synth.load_recipe("general"), part)[0].train]
    photos = [as_rgb(resize(read_image(path), (SIDE, SIDE))) for path in paths]
    segmenter, rng = learn_segmenter(spread(photos, 16)), np.random.default_rng(0)
    for name, count in TRAYS.items():
        own = [photo for n, photo in enumerate(photos) if (n % 3 == 0) == name.startswith("test")]
        for number in range(count):
            tiles = [own[n].copy() for n in rng.integers(len(own), size=ROWS * COLUMNS)]
            if name == "test/speck":
                marks, chosen = (
                    np.zeros((len(tiles), SIDE, SIDE), np.uint8),
                    rng.integers(len(tiles)),
                )
                _add_speck(tiles[chosen], marks[chosen], segmenter, rng)
                write_whole(folder / f"ground_truth/speck/{number}.png", encode_png(_tray(marks)))
            write_whole(folder / f"{name}/{number}.jpg", encode_jpeg(_tray(tiles), 95))


def _add_speck(photo: Image, mask: Image, segmenter: Segmenter, rng: Generator) -> None:
    """Dark on a light surface, and light on a dark one."""
    y, x = rng.choice(np.argwhere(erode(segmenter(photo), disk(SPECK + 1)))).tolist()
    cv2.circle(mask, (x, y), SPECK // 2, 255, cv2.FILLED)
    grey = 25 if photo[mask > 0].mean() > 90 else 200
    cv2.circle(photo, (x, y), SPECK // 2, (grey,) * 3, cv2.FILLED, cv2.LINE_AA)


def _tray(tiles: Sequence[Image]) -> Image:
    return np.vstack([np.hstack(tiles[n : n + COLUMNS]) for n in range(0, len(tiles), COLUMNS)])


@click.command()
@click.argument("part", type=click.Path(exists=True, path_type=Path))
@click.option("--size", default="320", help="The recipe's size, such as native.")
def main(part: Path, size: str) -> None:
    """PART is one category's folder."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        write_trays(part, home / "trays")
        recipe = f"extends: general\nsource: trays\nsize: {size}\nsmallest_defect: {SPECK}\n"
        (home / "recipe.yaml").write_text(recipe)
        costs = [
            command(SYNTH, "generate", "recipe.yaml", cwd=home),
            command(EVALUATE, "run", "--synth-dir", "out", "--method", "patch", cwd=home),
        ]
        (result,) = json.loads((home / "runs/out/results.json").read_text())["results"]
        written = [path for name in ("out", "runs") for path in (home / name).rglob("*")]
        click.echo(
            f"ROC-AUC {100 * result['image_auroc']:.1f} "
            f"(control {100 * result['control']['image_auroc']:.1f}) "
            f"in {sum(cost.seconds for cost in costs):.0f} s, "
            f"{max(cost.megabytes for cost in costs):.0f} MB of memory and "
            f"{sum(path.stat().st_size for path in written) / 1e6:.0f} MB of disk"
        )
        frames = [read_image(path) for path in sorted(home.glob("trays/test/*/0.jpg"))]
        whole, backbone = seconds_a_frame(home / "runs/out" / result["model"], frames)
        click.echo(f"A frame is scored in {whole:.1f} s; the backbone alone takes {backbone:.1f} s")


if __name__ == "__main__":
    main()
