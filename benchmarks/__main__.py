"""The one command that times every feature."""

import os
import tempfile
from pathlib import Path

import click

from synth.plumbing.errors import DefectsmithError
from synth_eval.tensors.devices import describe, pick_device

from . import detectors, generator, line, scale, training
from .inputs import Bench
from .measuring import HEADER

SECTIONS = {
    "start-up": generator.start_up,
    "tools": generator.tools,
    "synthesis": generator.synthesis,
    "methods": detectors.methods,
    "training": training.training,
    "padim": detectors.padim,
    "patchcore": detectors.patchcore,
    "line": line.line,
    "scale": scale.scale,
}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option(
    "--photos",
    type=click.Path(exists=True, path_type=Path),
    help="One category with masked real defects. Default: rendered parts.",
)
@click.option(
    "--anomalib",
    type=click.Path(exists=True, path_type=Path),
    help="The python of an environment with anomalib. Without it, its rows are left out.",
)
def main(sections: tuple[str, ...], photos: Path | None, anomalib: Path | None) -> None:
    """Print a Markdown table of each feature's time beside a baseline's. Run nothing beside it."""
    click.echo(f"{os.cpu_count()} cores; {describe(pick_device())}\n\n{HEADER}")
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), photos, anomalib and anomalib.absolute())
        for name in sections or SECTIONS:
            try:
                for row in SECTIONS[name](bench):
                    click.echo(row)
            except DefectsmithError as error:
                click.echo(f"Error in {name}: {error}", err=True)
                failed.append(name)
    if failed:
        raise click.ClickException(f"These sections did not finish: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
