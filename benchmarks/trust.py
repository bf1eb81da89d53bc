"""Whether thresholds, controls and teaching can be trusted, on one category with real defects.

Usage: python -m benchmarks.trust PHOTOS STUDY... [--good 40] [--steps N]
"""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import cv2
import numpy as np

import synth
import synth_eval
from synth.plumbing.images import Image, read_image
from synth.source.discovery import discover
from synth_eval.options import Method
from synth_eval.results import wording
from synth_eval.results.summary import Summary

from .measuring import timed

PLACEMENTS = 10
FRESH = 100
JUNK = """
count: 2500
size: 320
defects:
  junk: {shape: rectangle, size: [0.3, 0.6], place: anywhere, content: same,
         effects: [{type: salt_and_pepper, amount: 1}]}
"""


@dataclass(frozen=True)
class Trial:
    scratch: Path
    good: list[Path]  # to learn from
    fresh: list[Path]  # the other training photos, which are like them
    test_good: list[Path]
    defective: list[Path]
    steps: int | None

    def run(
        self,
        recipe: str | Path = "general",
        method: Method = "patch",
        strays: Sequence[Path] = (),
        test_good: Sequence[Path] = (),
    ) -> Summary:
        home = Path(tempfile.mkdtemp(dir=self.scratch))
        folders = {
            "train/good": [*self.good, *strays],
            "test/good": test_good or self.test_good,
            "test/bad": [path for path in self.defective if path not in strays],
        }
        for folder, paths in folders.items():
            (home / "part" / folder).mkdir(parents=True)
            for number, path in enumerate(paths):
                (home / "part" / folder / f"{number:04}{path.suffix}").symlink_to(path.resolve())
        made = synth.generate(recipe, home / "part", home / "dataset")
        options = synth_eval.Options(steps=self.steps)
        summary = synth_eval.run(made.root, home / "run", methods=[method], options=options)
        shutil.rmtree(made.root)
        return summary


def strays(trial: Trial) -> Iterator[str]:
    """Two defective photos are filed among the good ones."""
    for seed in range(PLACEMENTS + 1):
        picks = np.random.default_rng(seed).choice(len(trial.defective), 2 * bool(seed), False)
        (result,) = trial.run(strays=[trial.defective[n] for n in picks]).run.results
        found = sum(int(Path(name).stem) >= len(trial.good) for name in result.strays)
        yield (
            f"{len(picks)} planted, {found} found, {len(result.strays) - found} good set aside: "
            f"{result.defects_caught:.1%} of defects caught"
        )


def flattery(trial: Trial) -> Iterator[str]:
    """An unseen photo outscores a held-out one half the time, unless those are flattered."""
    for recipe, method in (("general", "patch"), ("paper", "classifier")):
        (entry,) = trial.run(recipe, method, test_good=trial.fresh[:FRESH]).entries
        unseen = np.array([image.score for image in entry.details[0].test if not image.label])
        higher = np.mean(unseen[:, None] > entry.details[0].held_out_scores)
        rejected = entry.mean("good_rejected")
        yield f"{method}: higher in {higher:.0%} of pairs, and {rejected:.0%} are rejected"


def junk(trial: Trial) -> Iterator[str]:
    """Blocks of static are like no real defect."""
    (trial.scratch / "junk.yaml").write_text(JUNK)
    yield from wording.answers(trial.run(trial.scratch / "junk.yaml"))


def teaching(trial: Trial) -> Iterator[str]:
    summary = trial.run()
    yield from teach_a_stamp(summary.folder / summary.run.results[0].model, trial)


def teach_a_stamp(model: Path, trial: Trial) -> Iterator[str]:
    """The good test photos get a small stamp near their middle, and five of them are taught."""
    rng, new = np.random.default_rng(0), trial.scratch / "taught.safetensors"
    stamped = [_stamped(read_image(path), rng) for path in trial.test_good]
    yield f"taught in {timed(synth_eval.teach, model, new, good=stamped[:5]):.1f} s"
    for name, photos in (("other stamped photos", stamped[5:]), ("defects", trial.defective)):
        before, after = (
            np.mean([p.verdict == "defective" for p in synth_eval.predict(own, photos)])
            for own in (model, new)
        )
        yield f"{name} rejected: {before:.1%} before, {after:.1%} after"


def _stamped(image: Image, rng: np.random.Generator) -> Image:
    x, y = (rng.uniform((0.38, 0.49), (0.42, 0.51)) * image.shape[1::-1]).astype(int).tolist()
    size = image.shape[1] // 30
    return cv2.drawMarker(image, (x, y), (90, 200, 240), cv2.MARKER_DIAMOND, size, 2, cv2.LINE_AA)


STUDIES = {study.__name__: study for study in (strays, flattery, junk, teaching)}


def trial_of(photos: Path, good: int, steps: int | None, scratch: Path) -> Trial:
    category = discover(synth.load_recipe("general"), photos)[0]
    order = np.random.default_rng(1).permutation(len(category.train))
    train = [category.train[n].path for n in order]
    test_good = [photo.path for photo in category.test if not photo.defect_type]
    defective = [photo.path for photo in category.test if photo.defect_type]
    return Trial(scratch, train[:good], train[good:], test_good, defective, steps)


@click.command()
@click.argument("photos", type=click.Path(exists=True, path_type=Path))
@click.argument("studies", nargs=-1, required=True, type=click.Choice(list(STUDIES)))
@click.option("--good", default=40, help="How many good photos to learn from.")
@click.option("--steps", type=int, help="Replaces each method's schedule.")
def main(photos: Path, studies: tuple[str, ...], good: int, steps: int | None) -> None:
    """Run studies on the category in PHOTOS."""
    with tempfile.TemporaryDirectory() as scratch:
        trial = trial_of(photos, good, steps, Path(scratch))
        for name in studies:
            for line in STUDIES[name](trial):
                click.echo(f"{name}: {line}")


if __name__ == "__main__":
    main()
