"""The `evaluate` command. Heavy imports wait until a command needs them."""

import shlex
from pathlib import Path

import click

from synth.plumbing.errors import some
from synth.plumbing.terminal import (
    PATH,
    Commands,
    category_option,
    print_table,
    reporting,
    scheduler_option,
)

from .options import BACKBONES, DEFAULT_METHODS, METHODS, Backbone, Method, Options

device_option = click.option("--device", help="cuda, cuda:N, mps or cpu. Default: the best found.")
replace_file_option = click.option("--overwrite", is_flag=True, help="Replace the file at --out.")


@click.group(cls=Commands, context_settings={"show_default": True})
@click.version_option(package_name="defectsmith")
def main() -> None:
    """Train and test detectors on a dataset from `synth generate`.

    \b
    Examples:
      evaluate run --synth-dir out/
      evaluate predict runs/out/models/screw/patch-seed0.safetensors photos/ --out verdicts/
    """


@main.command()
@click.option("--synth-dir", type=PATH, required=True, help="The dataset's folder.")
@click.option("--out", type=PATH, help="The run's folder. Default: runs/ and the dataset's name.")
@click.option(
    "--method",
    "methods",
    type=click.Choice(METHODS),
    multiple=True,
    default=DEFAULT_METHODS,
    help="Repeatable.",
)
@category_option
@click.option("--test", metavar="PHOTOS", type=PATH, help="Test on these, not the dataset's own.")
@click.option("--seeds", type=click.IntRange(1, 100), default=1, help="How many seeds to train.")
@click.option("--steps", type=click.IntRange(0, 10**7), help="Replaces each method's schedule.")
@click.option("--backbone", type=click.Choice(BACKBONES), default=Options.backbone)
@click.option("--weights", type=PATH, help="The backbone's weights, instead of a download.")
@click.option(
    "--false-reject",
    type=float,
    default=Options.false_reject,
    help="The share of good parts that the threshold may reject.",
)
@click.option(
    "--keep",
    metavar="PHOTO",
    multiple=True,
    help="Never set this good photo aside as an outlier. Repeatable; '*' keeps them all.",
)
@device_option
@scheduler_option
@click.option("--overwrite", is_flag=True, help="Replace the run in --out.")
def run(
    synth_dir: Path,
    out: Path | None,
    methods: tuple[Method, ...],
    categories: tuple[str, ...],
    test: Path | None,
    seeds: int,
    steps: int | None,
    backbone: Backbone,
    weights: Path | None,
    false_reject: float,
    keep: tuple[str, ...],
    device: str | None,
    scheduler: str | None,
    overwrite: bool,
) -> None:
    """Train detectors, and report ROC-AUC on real defects.

    A stopped run keeps its finished results, and resumes with the same command.

    \b
    Examples:
      evaluate run --synth-dir out/
      evaluate run --synth-dir out/ --method patch --category screw --seeds 3
      evaluate run --synth-dir out/ --test photos/
    """
    options = Options(backbone, weights, steps, false_reject, device, keep)

    from synth.dataset.reader import open_dataset

    dataset = open_dataset(synth_dir)  # before torch, so that a mistake shows at once

    from .results import wording
    from .results.records import REPORT
    from .runs import running

    with reporting() as on_progress:
        summary = running.run(
            dataset,
            out,
            methods=methods,
            categories=categories,
            test=test,
            seeds=seeds,
            options=options,
            scheduler=scheduler,
            overwrite=overwrite,
            on_progress=on_progress,
        )
    click.echo("\n" + "\n".join(wording.answers(summary)))
    for table in wording.tables(summary):
        click.echo()
        print_table(*table)
    click.echo()
    for category, notes in wording.notes(summary).items():
        click.echo("\n".join(f"{category}: {note}" for note in notes))
    click.echo(f"\nModels: {summary.folder / 'models'}\nReport: {summary.folder / REPORT}")
    results = summary.run.results
    model = next((result for result in results if result.method == "patch"), results[0]).model
    path = shlex.quote(str(summary.folder / model))
    click.echo(f"Try one: evaluate predict {path} PHOTOS --out verdicts")


@main.command()
@click.argument("model", type=PATH)
@click.argument("inputs", metavar="IMAGE_OR_FOLDER...", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, required=True, help="The folder for verdicts and heat maps.")
@click.option("--threshold", type=float, help="Replaces the model's own.")
@device_option
@click.option("--overwrite", is_flag=True, help="Replace an earlier batch's verdicts in --out.")
def predict(
    model: Path,
    inputs: tuple[Path, ...],
    out: Path,
    threshold: float | None,
    device: str | None,
    overwrite: bool,
) -> None:
    """Score photos with a saved model, or with an exported .onnx.

    \b
    Example:
      evaluate predict runs/out/models/screw/patch-seed0.safetensors photos/ --out verdicts/
    """
    from .inspection.onnx_session import Opening, is_onnx

    opening = Opening(model.expanduser()) if is_onnx(model) else None  # while the rest is imported

    from .prediction import predicting
    from .prediction.folder import CAMERA, PREDICTIONS, REGIONS

    with reporting() as on_progress:
        verdicts = predicting.predict(
            opening or model,
            inputs,
            out,
            threshold=threshold,
            device=device,
            overwrite=overwrite,
            on_progress=on_progress,
        )
    defective = [prediction.file for prediction in verdicts if prediction.verdict == "defective"]
    names = f" ({some(defective, 5)})" if defective else ""
    click.echo(f"{len(verdicts) - len(defective)} good, {len(defective)} defective{names}.")
    if changed := [own.camera_changes for own in verdicts if own.camera_changes]:
        how = some(dict.fromkeys(change for own in changed for change in own), 6)
        click.echo(
            f"The camera or the light may have changed: {len(changed)} of {len(verdicts)} photos "
            f"are plainly unlike the good ones ({how}), so their verdicts are in doubt. "
            f"{out / CAMERA} lists them."
        )
    click.echo(f"Wrote {out / PREDICTIONS}, {REGIONS} and heat maps.")


@main.command()
@click.argument("model", type=PATH)
@click.argument("more", metavar="[PHOTOS]...", type=PATH, nargs=-1)
@click.option(
    "--good",
    metavar="PHOTOS",
    type=PATH,
    multiple=True,
    help="Photos of good parts that were rejected, or a folder of them.",
)
@click.option("--false-reject", type=float, help="The share of good parts that may be rejected.")
@click.option("--out", type=PATH, required=True, help="The new .safetensors model.")
@device_option
@replace_file_option
def teach(
    model: Path,
    more: tuple[Path, ...],
    good: tuple[Path, ...],
    false_reject: float | None,
    out: Path,
    device: str | None,
    overwrite: bool,
) -> None:
    """Write a model that accepts more good photos, or rejects at another rate.

    \b
    Examples:
      evaluate teach screw.safetensors --good wrongly_rejected/ --out screw-2.safetensors
      evaluate teach screw.safetensors --false-reject 0.01 --out screw-lenient.safetensors
    """
    if more and not good:  # they are what a shell makes of `--good *.png`
        raise click.UsageError("Name good photos with --good.")

    from .models import teaching

    with reporting():
        info = teaching.teach(
            model,
            out,
            good=good + more or None,
            false_reject=false_reject,
            device=device,
            overwrite=overwrite,
        ).info
    click.echo(
        f"Wrote {out}. Its threshold is {info.threshold:.4g}, "
        f"to reject at most {100 * info.false_reject:.2g}% of good parts."
    )


@main.command()
@click.argument("model", type=PATH)
@click.option("--out", type=PATH, required=True, help="The .onnx file to write.")
@replace_file_option
def export(model: Path, out: Path, overwrite: bool) -> None:
    """Write a saved model as ONNX.

    \b
    Example:
      evaluate export runs/out/models/screw/patch-seed0.safetensors --out screw.onnx
    """
    from .models import exporting

    click.echo(f"Wrote {exporting.export(model, out, overwrite=overwrite)}")


@main.command()
@click.argument("runs", metavar="RUN RUN...", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, default="comparison.html", help="The page to write.")
def compare(runs: tuple[Path, ...], out: Path) -> None:
    """Set each later run beside the first, and say which differences are noise.

    \b
    Example:
      evaluate compare runs/before runs/after
    """
    from .report.pages import write_comparison
    from .results import comparing

    comparisons = comparing.compare(runs)
    write_comparison(comparisons, out)
    for comparison in comparisons:
        click.echo(f"Before: {comparison.base}\nAfter: {comparison.other}\n")
        if (lifts := comparison.lift_table())[1]:
            print_table(*lifts)
            click.echo()
        if comparison.settings:
            print_table(["setting", "before", "after"], comparison.settings)
            click.echo()
        print_table(*comparison.table())
        click.echo(f"{comparison.caveat}\n")
    click.echo(f"Wrote {out}")
