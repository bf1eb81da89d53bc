"""The `synth` command. Heavy imports wait until a command needs them."""

import json
import time
from pathlib import Path
from typing import Any

import click

from .plumbing.lazy import hide_unused_libraries
from .plumbing.terminal import (
    PATH,
    Commands,
    category_option,
    print_table,
    reporting,
    scheduler_option,
)

source_option = click.option(
    "--source", type=PATH, help="A folder of categories, one category, or plain good images."
)
examples_option = click.option(
    "--examples",
    metavar="N|DIR",
    help="Real defects to multiply: a folder, or how many of each category's masked ones.",
)
seed_option = click.option("--seed", type=click.IntRange(0), help="Replaces the recipe's seed.")
withhold_option = click.option(
    "--withhold-test", is_flag=True, help="Keep the test photos out, for `evaluate run --test`."
)


@click.group(cls=Commands)
@click.version_option(package_name="defectsmith")
def main() -> None:
    """Make synthetic defects from photos of good parts.

    \b
    Examples:
      synth init photos/
      synth preview recipe.yaml
      synth generate recipe.yaml
    """
    hide_unused_libraries()


@main.command()
@click.argument("recipe")
@source_option
@click.option("--out", type=PATH, default="out", show_default=True, help="The dataset's folder.")
@category_option
@click.option("--count", type=click.IntRange(1), help="Synthetic images per category.")
@seed_option
@examples_option
@click.option("--workers", type=click.IntRange(1, 512), help="Processes. Default: one per core.")
@scheduler_option
@withhold_option
@click.option("--overwrite", is_flag=True, help="Replace a different dataset in --out.")
def generate(
    recipe: str, out: Path, count: int | None, seed: int | None, examples: str | None, **chosen: Any
) -> None:
    """Write a dataset. RECIPE is a file or a shipped recipe's name.

    A stopped run resumes when the same command is run again.

    \b
    Examples:
      synth generate general --source photos/
      synth generate general --source photos/ --examples scrap/
      synth generate mvtec_objects --source mvtec/ --category screw --count 500
    """
    from .recipe.loading import load_recipe

    started = time.perf_counter()
    loaded = load_recipe(recipe, count=count, seed=seed, examples=examples)

    from .generation import generating

    with reporting() as on_progress:
        made = generating.generate(loaded, out=out, on_progress=on_progress, **chosen)
    click.echo(
        f"{out} holds {sum(made.samples.values()):,} synthetic images of "
        f"{', '.join(made.samples)} ({time.perf_counter() - started:.1f} s)."
    )


@main.command("import")
@click.argument("images", type=PATH)
@click.option("--masks", type=PATH, required=True, help="Their masks, named like the images.")
@source_option
@click.option("--out", type=PATH, required=True, help="The dataset's folder.")
@click.option("--recipe", default="general", show_default=True, help="How to frame the photos.")
@category_option
@click.option("--stretch", is_flag=True, help="The images show whole photos in other proportions.")
@withhold_option
@click.option("--overwrite", is_flag=True, help="Replace a different dataset in --out.")
def import_(out: Path, **chosen: Any) -> None:
    """Write a dataset of another generator's IMAGES, to set it beside ours.

    \b
    Example:
      synth import theirs/images --masks theirs/masks --source photos/ --out imported/
    """
    from .generation.importing import import_images

    with reporting() as on_progress:
        made = import_images(out=out, on_progress=on_progress, **chosen).samples
    click.echo(f"{out} holds {sum(made.values()):,} imported images of {', '.join(made)}.")


@main.command()
@click.argument("folder", type=PATH)
@click.option("--out", type=PATH, default="recipe.yaml", show_default=True, help="The new recipe.")
def init(folder: Path, out: Path) -> None:
    """Report what FOLDER holds, and write a recipe for it.

    \b
    Example:
      synth init photos/ --out bracket.yaml
    """
    from .generation import starter

    with reporting() as on_progress:
        findings = starter.init(folder, out, on_progress=on_progress)
    print_table(
        ["category", "good", "test good", "test defective", "size", "scaled", "found"],
        [
            (
                found.category,
                found.good,
                found.test_good,
                found.test_defective,
                " to ".join(
                    dict.fromkeys(f"{w}×{h}" for h, w in (found.sizes[0], found.sizes[-1]))
                ),
                _scaling(found.scale),
                f"object, {found.part_area:.0%} of the frame" if found.part_area else "texture",
            )
            for found in findings
        ],
    )
    for found in findings:
        click.echo(f"{found.category}: defects from about {found.smallest_defect} px will be seen.")
        if found.examples:
            click.echo(f"{found.category}: {found.examples} defects under train/ are examples.")
    click.echo(f"Wrote {out}. Look at its masks and defects with `synth preview`.")


@main.command()
@click.argument("recipe")
@source_option
@click.option("--out", type=PATH, default="preview", show_default=True, help="The sheets' folder.")
@category_option
@seed_option
@examples_option
def preview(
    recipe: str,
    source: Path | None,
    out: Path,
    categories: tuple[str, ...],
    seed: int | None,
    examples: str | None,
) -> None:
    """Write a contact sheet of masks and defects for each category.

    \b
    Example:
      synth preview general --source photos/
    """
    from .recipe.loading import load_recipe

    loaded = load_recipe(recipe, seed=seed, examples=examples)

    from .generation import previewing

    with reporting() as on_progress:
        paths = previewing.preview(
            loaded, source, out, categories=categories, on_progress=on_progress
        )
    for path in paths:
        click.echo(f"Wrote {path}")


@main.command()
@click.argument("folder", type=PATH)
def verify(folder: Path) -> None:
    """Check that the dataset in FOLDER is finished and unchanged.

    \b
    Example:
      synth verify out/
    """
    from .dataset.reader import open_dataset

    dataset = open_dataset(folder)
    click.echo(f"{folder}: all {len(dataset.checksums):,} files are intact.")
    click.echo(f"Fingerprint: {dataset.fingerprint}")


@main.command()
@click.argument("folder", type=PATH)
@click.option(
    "--format", "format_", type=click.Choice(["webdataset", "coco", "yolo", "masks"]), required=True
)
@click.option("--classes", is_flag=True, help="Give each defect its class, not just `defect`.")
@click.option("--out", type=PATH, required=True, help="A new or empty folder.")
def export(folder: Path, format_: str, classes: bool, out: Path) -> None:
    """Write the dataset in FOLDER in another tool's format, as train, val and test.

    \b
    Examples:
      synth export out/ --format yolo --out yolo/
      synth export out/ --format masks --classes --out unet/
    """
    from .dataset import exports

    with reporting():
        written = exports.export(folder, format_, out, classes=classes)
    click.echo(f"Wrote {written}")


@main.command()
@click.argument("folder", type=PATH)
@click.option("--walkthrough", is_flag=True, help="Write the folders that the walkthrough uses.")
def render(folder: Path, walkthrough: bool) -> None:
    """Write rendered gears to FOLDER, to try things without photos.

    \b
    Examples:
      synth render parts/ && synth generate parts/recipe.yaml
      synth render tour/ --walkthrough
    """
    from .demo import write_demo, write_walkthrough

    (write_walkthrough if walkthrough else write_demo)(folder)
    click.echo(f"Wrote rendered parts to {folder}. They are drawings, not photographs.")


@main.command()
@click.argument("folder", type=PATH)
@click.option("--out", type=PATH, help="The page. Default: FOLDER.html.")
def browse(folder: Path, out: Path | None) -> None:
    """Write a page on which to look through FOLDER's samples and mark some for removal.

    \b
    Example:
      synth browse out/
    """
    from .curation import browsing

    click.echo(f"Wrote {browsing.browse(folder, out)}. Open it in a browser.")


@main.command()
@click.argument("folder", type=PATH)
@click.argument("more", nargs=-1, metavar="")  # what follows the first name of a --drop
@click.option("--out", type=PATH, required=True, help="The new dataset's folder.")
@click.option("--drop", multiple=True, metavar="NAME...", help="Images, or files that list them.")
@click.option("--kind", "kinds", multiple=True, help="Remove this kind's samples. Repeatable.")
@click.option("--class", "classes", multiple=True, help="Remove this class's samples. Repeatable.")
@click.option("--overwrite", is_flag=True, help="Replace a different dataset in --out.")
def prune(folder: Path, more: tuple[str, ...], drop: tuple[str, ...], **options: Any) -> None:
    """Copy the dataset in FOLDER without the chosen samples, or any that you deleted.

    \b
    Example:
      synth prune out/ --out pruned/ --kind stain --drop 000012.png list.txt
    """
    from .curation import pruning

    if more and not drop:
        raise click.UsageError(f"'{more[0]}' needs --drop, --kind or --class before it.")
    with reporting() as on_progress:
        made = pruning.prune(folder, drop=drop + more, on_progress=on_progress, **options)
    click.echo(f"{made.root}: {len(made.removed):,} removed, {made.samples:,} synthetic kept.")


@main.command()
def schema() -> None:
    """Print the recipe's JSON Schema, for editors.

    \b
    Example:
      synth schema > recipe.schema.json
    """
    from .recipe.schema import json_schema

    click.echo(json.dumps(json_schema(), indent=2))


def _scaling(scale: float) -> str:
    times = round(max(scale, 1 / scale), 1)
    return "no" if times == 1 else f"{'down' if scale > 1 else 'up'} {times}×"
