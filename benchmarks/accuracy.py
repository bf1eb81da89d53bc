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
from synth.source.discovery import discover
from synth_eval.options import METHODS, Method

from .drift import false_rejects
from .tables import Figures, mean, print_parts

QUICK = {"good": 60, "count": 1000, "steps": 300}


@dataclass(frozen=True)
class Protocol:
    recipe: str
    method: Method
    good: int | None
    examples: int | None
    count: int | None
    steps: int | None
    drift: bool

    def measure(self, part: Path, draw: int, home: Path) -> Figures:
        """The draw seeds the choice of good photos and of examples, and the synthetic defects."""
        started = time.perf_counter()
        recipe = synth.load_recipe(self.recipe, count=self.count, seed=draw, examples=self.examples)
        source = _with_fewer(part, self.good, draw, home / part.name) if self.good else part
        made = synth.generate(recipe, source, home / "dataset")
        options = synth_eval.Options(steps=self.steps)
        summary = synth_eval.run(made.root, home / "run", methods=[self.method], options=options)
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
            rows = synth.open_dataset(made.root).select(result.category, "test")
            good = [part / str(row.original) for row in rows if not row.label]
            figures |= false_rejects(summary.folder / result.model, good)
        return figures


def _with_fewer(part: Path, good: int, draw: int, folder: Path) -> Path:
    """A copy of the part's folder with only some of its training photos."""
    train = [photo.path for photo in discover(synth.load_recipe("general"), part)[0].train]
    dropped = set(np.random.default_rng(draw).permutation(np.array(train))[good:])
    return shutil.copytree(
        part, folder, ignore=lambda home, names: [n for n in names if Path(home, n) in dropped]
    )


@click.command()
@click.argument("parts", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--recipe", default="general", show_default=True)
@click.option("--method", type=click.Choice(METHODS), default="patch", show_default=True)
@click.option("--good", type=int, help="Learn from only this many good photos.")
@click.option("--examples", type=int, help="Learn from this many real defects too.")
@click.option("--draws", default=1, help="Give the mean of this many draws.")
@click.option("--drift", is_flag=True, help="Add the false rejects after ordinary changes.")
@click.option("--quick", is_flag=True, help="Fewer photos, samples and steps, for experiments.")
@click.option("--keep", type=click.Path(path_type=Path), help="A folder for datasets and runs.")
def main(parts: tuple[Path, ...], draws: int, quick: bool, keep: Path | None, **chosen) -> None:
    """Each PART is one category's folder, with real defects."""
    protocol = Protocol(count=None, steps=None, **chosen)
    if quick:
        protocol = replace(protocol, **QUICK | ({"good": protocol.good} if protocol.good else {}))

    def measure(part: Path, draw: int) -> Figures:
        with tempfile.TemporaryDirectory() as scratch:
            home = (keep or Path(scratch)) / f"{part.name}-{draw}"
            return protocol.measure(part.resolve(), draw, home)

    print_parts((part.name, mean([measure(part, n) for n in range(draws)])) for part in parts)


if __name__ == "__main__":
    main()
