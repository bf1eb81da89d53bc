"""What `segmenter` learns from anomalib's synthetic defects and from ours, as a Markdown table.

Usage: python -m benchmarks.generators PART... --anomalib PYTHON [--keep DIR] [--only NAME]
"""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import click

import synth
import synth_eval
from synth.dataset.schema import CHECKSUMS

from .measuring import command
from .tables import Figures, print_parts

GENERATORS = ("anomalib", "general", "paper")
PEER_TASKS = {"anomalib": "perlin", "anomalib-faint": "synthesis"}  # in peer.py


@dataclass(frozen=True)
class Protocol:
    anomalib: Path
    generators: tuple[str, ...]
    count: int
    steps: int | None

    def measure(self, part: Path, home: Path) -> Figures:
        """Whatever `home` holds of an earlier measurement is used again."""
        aurocs, precisions = {}, {}
        for name in self.generators:
            dataset = (self._theirs if name in PEER_TASKS else self._ours)(name, part, home)
            options = synth_eval.Options(steps=self.steps)
            run = synth_eval.run(
                dataset, home / f"{name}-run", methods=["segmenter"], options=options
            )
            (result,) = run.run.results
            aurocs[f"ROC-AUC, {name}"] = result.image_auroc
            precisions[f"Pixel AP, {name}"] = result.pixel_ap
        return aurocs | precisions

    def _ours(self, recipe: str, part: Path, home: Path) -> Path:
        return synth.generate(synth.load_recipe(recipe, count=self.count), part, home / recipe).root

    def _theirs(self, name: str, part: Path, home: Path) -> Path:
        """From `general`'s own training images, so that it has the same split, crop and size."""
        made = home / f"{name}-{self.count}"
        if not (made / "peer.json").exists():
            framed = home / "general"
            if not (framed / CHECKSUMS).exists():
                framed = self._ours("general", part, home)
            (good,) = framed.glob("*/train/good")
            shutil.rmtree(made, ignore_errors=True)
            made.mkdir()
            peer = Path(__file__).with_name("peer.py")
            command(self.anomalib, peer, PEER_TASKS[name], good, self.count, cwd=made)
        return synth.import_images(made / "images", made / "masks", part, home / name).root


@click.command()
@click.argument("parts", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--anomalib",
    metavar="PYTHON",
    type=click.Path(exists=True, path_type=Path),
    required=True,
    help="The Python of an environment that has anomalib.",
)
@click.option("--keep", type=click.Path(path_type=Path), help="A folder for datasets and runs.")
@click.option(
    "--only",
    type=click.Choice([*PEER_TASKS, "general", "paper"]),
    multiple=True,
    help="Repeatable.",
)
@click.option("--count", type=click.IntRange(1), help="Images from each. Default: as `general`.")
@click.option("--steps", type=click.IntRange(0), help="Replaces `segmenter`'s schedule.")
def main(
    parts: tuple[Path, ...],
    anomalib: Path,
    keep: Path | None,
    only: tuple[str, ...],
    count: int | None,
    steps: int | None,
) -> None:
    """Each PART is one category's folder, with real defects."""
    count = count or synth.load_recipe("general").count
    protocol = Protocol(anomalib.absolute(), only or GENERATORS, count, steps)

    def measure(part: Path) -> Figures:
        with tempfile.TemporaryDirectory() as scratch:
            return protocol.measure(part, (keep or Path(scratch)).resolve() / part.name)

    print_parts((part.name, measure(part)) for part in map(Path.resolve, parts))


if __name__ == "__main__":
    main()
