"""One method's accuracy on several labelled parts, as a Markdown table.

Usage: python -m benchmarks.accuracy PART... [--quick] [--good 8] [--examples 5] [--draws 3]
"""

import shutil
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np

import synth
import synth_eval
from synth.plumbing.files import write_whole
from synth.source.discovery import discover
from synth_eval.options import METHODS, Method

from .drift import false_rejects
from .tables import Figures, mean, print_parts

QUICK = {"good": 60, "count": 1000, "steps": 300}


@dataclass(frozen=True)
class Protocol:
    recipe: str
    method: Method
    good: int | None = None
    examples: int | None = None
    third: bool = False
    proposed: bool = False
    count: int | None = None
    steps: int | None = None
    drift: bool = False

    def generate(self, part: Path, draw: int, home: Path) -> Path:
        """The draw seeds the choice of good photos and of examples, and the synthetic defects."""
        (found,) = discover(synth.load_recipe("general"), part)
        defects = [photo for photo in found.test if photo.defect_type]
        examples = len(defects) // 3 if self.third else self.examples
        train = np.array([photo.path for photo in found.train])
        dropped = set(np.random.default_rng(draw).permutation(train)[self.good or len(train) :])
        if self.proposed:
            examples, tested = _without_masks(part, examples, draw, home)
            dropped |= {photo.path for photo in defects} - tested
        source = _copy_without(part, dropped, home / part.name) if dropped else part
        recipe = synth.load_recipe(self.recipe, count=self.count, seed=draw, examples=examples)
        return synth.generate(recipe, source, home / "dataset", categories=[part.name]).root

    def measure(self, part: Path, draw: int, home: Path) -> Figures:
        started, root = time.perf_counter(), self.generate(part, draw, home)
        options = synth_eval.Options(steps=self.steps)
        summary = synth_eval.run(root, home / "run", methods=[self.method], options=options)
        (result,) = summary.run.results
        figures = {
            "ROC-AUC": result.image_auroc,
            "Control's ROC-AUC": result.control and result.control.image_auroc,
            "Pixel AP": result.pixel_ap,
            "Control's pixel AP": result.control and result.control.pixel_ap,
            "AUPRO": result.aupro,
            "Good rejected": result.good_rejected,
            "Defects caught": result.defects_caught,
            "Seconds": (time.perf_counter() - started) / 100,
        }
        if self.drift:
            rows = synth.open_dataset(root).select(result.category, "test")
            good = [part / str(row.original) for row in rows if not row.label]
            figures |= false_rejects(summary.folder / result.model, good)
        return figures


def _without_masks(part: Path, count: int | None, draw: int, home: Path) -> tuple[Path, set[Path]]:
    """A folder of the draw's examples alone, and the photos that are tested beside them."""
    recipe = synth.load_recipe("general", count=1, seed=draw, examples=count)
    marked = synth.open_dataset(synth.generate(recipe, part, home / "marked").root)
    for row in marked.select(part.name, "example"):
        photo = part / str(row.original)
        write_whole(home / f"examples/{row.defect_type}/{photo.name}", photo.read_bytes())
    return home / "examples", {part / str(row.original) for row in marked.select(part.name, "test")}


def _copy_without(part: Path, dropped: set[Path], folder: Path) -> Path:
    return shutil.copytree(
        part, folder, ignore=lambda home, names: [n for n in names if Path(home, n) in dropped]
    )


@click.command()
@click.argument("parts", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--recipe", default="general", show_default=True)
@click.option("--method", type=click.Choice(METHODS), default="patch", show_default=True)
@click.option("--good", type=int, help="Learn from only this many good photos.")
@click.option("--examples", type=int, help="Learn from this many real defects too.")
@click.option("--third", is_flag=True, help="Learn from a third of the real defects too.")
@click.option("--proposed", is_flag=True, help="Withhold the examples' masks.")
@click.option("--steps", type=int, help="Train for this many steps.")
@click.option("--draws", default=1, help="Give the mean of this many draws.")
@click.option("--drift", is_flag=True, help="Add the false rejects after ordinary changes.")
@click.option("--quick", is_flag=True, help="Fewer photos, samples and steps, for experiments.")
@click.option("--keep", type=click.Path(path_type=Path), help="A folder for datasets and runs.")
def main(parts: tuple[Path, ...], draws: int, quick: bool, keep: Path | None, **chosen) -> None:
    """Each PART is one category's folder, with real defects."""
    protocol = Protocol(**chosen)
    if quick:
        protocol = replace(protocol, **QUICK | ({"good": protocol.good} if protocol.good else {}))

    def measure(part: Path, draw: int) -> Figures:
        with tempfile.TemporaryDirectory() as scratch:
            home = (keep or Path(scratch)) / f"{part.name}-{draw}"
            return protocol.measure(part.resolve(), draw, home)

    print_parts((part.name, mean([measure(part, n) for n in range(draws)])) for part in parts)


if __name__ == "__main__":
    main()
