"""The paper's studies, as Markdown tables. A stopped run resumes with the same command.

Usage: python -m benchmarks.studies MVTEC_FOLDER OUT_FOLDER [placement] [effects] [count]
"""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import synth
import synth_eval
from synth.recipe.loading import shipped_names

PAIR = ("capsule", "screw")
OTHERS = ("ablations/anywhere", "ablations/section_3_3")
EFFECTS = [name for name in shipped_names() if name.startswith("ablations/") and name not in OTHERS]


@dataclass(frozen=True)
class Study:
    variants: Sequence[tuple[str, int | None]]  # a recipe and its count; the first is the base
    categories: Sequence[str]
    seeds: int = 1
    steps: int | None = None


STUDIES = {
    "placement": Study(
        [("ablations/anywhere", None), ("mvtec_objects", None)],
        ("bottle", "capsule", "screw", "transistor"),
        seeds=3,
    ),
    "effects": Study([(name, 1000) for name in ["mvtec_objects", *EFFECTS]], PAIR, steps=60),
    "count": Study([("mvtec_objects", count) for count in (2000, 500, 100)], PAIR),
}


def run_study(study: Study, source: Path, out: Path) -> None:
    runs = {}
    for name, count in study.variants:
        label = name.removeprefix("ablations/") + (f"-{count}" if count else "")
        runs[label] = out / label / "run"
        if (runs[label] / "report.html").exists():
            continue
        recipe = synth.load_recipe(name, count=count)
        made = synth.generate(recipe, source, out / label / "dataset", categories=study.categories)
        options = synth_eval.Options(steps=study.steps)
        synth_eval.run(
            made.root, runs[label], methods=["classifier"], seeds=study.seeds, options=options
        )
        shutil.rmtree(made.root)

    comparisons = synth_eval.compare(list(runs.values()))
    base, *others = runs
    columns = [item.category for item in comparisons[0].differences]
    rows = [["Recipe", *columns, f"Mean against {base}"], ["---"] * (len(columns) + 2)]
    rows.append([base, *(f"{100 * d.before.value:.1f}" for d in comparisons[0].differences), ""])
    for label, comparison in zip(others, comparisons, strict=True):
        change = comparison.differences[-1].change
        scores = (f"{100 * item.after.value:.1f}" for item in comparison.differences)
        rows.append([label, *scores, f"{change.text('+')}: {change.verdict}"])
    print("\n".join(f"| {' | '.join(row)} |" for row in rows), end="\n\n", flush=True)


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for name in sys.argv[3:] or STUDIES:
        run_study(STUDIES[name], Path(sys.argv[1]), Path(sys.argv[2], name))


if __name__ == "__main__":
    main()
