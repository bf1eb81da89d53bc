"""`evaluate compare`: each later run against the first."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synth.dataset.schema import IMPORTED
from synth.plumbing.errors import DefectsmithError, some

from ..options import Method
from .estimates import Estimate, mean_of
from .records import Run, read_run
from .summary import Entry, Lift, Summary, summarise
from .wording import NO_VALUE, Table, percent


@dataclass(frozen=True)
class Difference:
    method: Method
    category: str
    before: Estimate
    after: Estimate
    lifts: tuple[Lift | None, Lift | None]  # before and after

    @property
    def change(self) -> Estimate:
        return self.after - self.before


@dataclass(frozen=True)
class Comparison:
    base: Path
    other: Path
    settings: list[tuple[str, str, str]]  # a key, and its value in each run
    differences: list[Difference]
    fewest_seeds: int

    def lift_table(self) -> Table:
        header = ["method", "category", "run", "ROC-AUC that synthesis adds (95% interval)"]
        return [*header, "caught at equal rejects", "control's"], [
            [item.method, item.category, run, lift.auroc.text("+"), *map(percent, lift.caught)]
            for item in self.differences
            for run, lift in zip(("before", "after"), item.lifts, strict=True)
            if lift
        ]

    def table(self) -> Table:
        header = ["method", "category", "before", "after"]
        return [*header, "difference (95% interval)", "verdict"], [
            [
                item.method,
                item.category,
                percent(item.before.value),
                percent(item.after.value),
                item.change.text("+"),
                item.change.verdict,
            ]
            for item in self.differences
        ]

    @property
    def caveat(self) -> str:
        noise = "A difference is noise when its interval includes 0."
        if self.fewest_seeds >= 3:
            return f"{noise} The intervals cover both test images and seeds."
        return (
            f"{noise} With under three seeds the intervals miss much of the luck of "
            "training. Run both with --seeds 3 before trusting a verdict."
        )


def compare(folders: Sequence[str | Path]) -> list[Comparison]:
    if len(folders) < 2:
        raise DefectsmithError("Name at least two run folders to compare.")
    paths = [Path(folder).expanduser() for folder in folders]
    base, *others = (summarise(path, read_run(path), n) for n, path in enumerate(paths))
    return [_compare(base, other) for other in others]


def _compare(base: Summary, other: Summary) -> Comparison:
    pair = f"{base.folder} and {other.folder}"
    differences, seeds, compared = [], [], set()
    for method in base.methods:
        before, after = base.scored(method), other.scored(method)
        shared = [category for category in before if category in after]
        if unlike := [c for c in shared if base.run.test_sets.get(c) != other.run.test_sets.get(c)]:
            raise DefectsmithError(
                f"{pair} were tested on different images of {some(unlike)}. "
                "Generate both datasets from the same test images, or give both the same --test."
            )
        compared.update(shared)
        differences += [_difference(c, [before[c]], [after[c]]) for c in shared]
        if len(shared) > 1:
            sides = ([own[c] for c in shared] for own in (before, after))
            differences.append(_difference(f"mean of {len(shared)}", *sides))
        entries = base.entries + other.entries
        seeds += [len(e.results) for e in entries if e.method == method and e.category in shared]
    if not differences:
        raise DefectsmithError(
            f"{pair} share no method and category with a ROC-AUC, so their test sets differ. "
            "Run the same method on the same test images."
        )
    old, new = (_settings(summary.run, compared) for summary in (base, other))
    if IMPORTED in (
        old.get("defects"),
        new.get("defects"),
    ):  # there are no kinds to set side by side
        old, new = map(_without_kinds, (old, new))
    settings = [
        (key, old.get(key, NO_VALUE), new.get(key, NO_VALUE))
        for key in old | new
        if old.get(key) != new.get(key)
    ]
    return Comparison(base.folder, other.folder, settings, differences, min(seeds))


def _difference(name: str, before: list[Entry], after: list[Entry]) -> Difference:
    old, new = (mean_of([e.auroc for e in side if e.auroc]) for side in (before, after))
    return Difference(before[0].method, name, old, new, (Lift.of(before), Lift.of(after)))


def _settings(run: Run, categories: set[str]) -> dict[str, str]:
    """Flat keys. A category's own is listed only where it differs from the shared one."""
    shared = {
        key: value for key, value in run.recipe.items() if key not in ("categories", "credit")
    }
    flat = dict(_flattened(shared | run.setup.model_dump(exclude={"dataset"})))
    for category, overrides in (run.recipe.get("categories") or {}).items():
        if category in categories:
            own = _flattened(overrides or {})
            flat |= {f"{category}: {key}": value for key, value in own if flat.get(key) != value}
    return flat


def _without_kinds(settings: dict[str, str]) -> dict[str, str]:
    rest = {key: value for key, value in settings.items() if "defects." not in key}
    return {"defects": "the recipe's"} | rest


def _flattened(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _as_written(value)


def _as_written(value: Any) -> str:
    if isinstance(value, dict):  # an effect, without the keys that say nothing
        said = {
            k: v for k, v in value.items() if v != {} and (k, _as_written(v)) != ("weight", "1")
        }
        return " ".join(
            _as_written(v) if k == "type" else f"{k}={_as_written(v)}" for k, v in said.items()
        )
    if isinstance(value, list):
        return f"[{', '.join(map(_as_written, value))}]"
    return value.removesuffix(".0") if isinstance(value, str) else json.dumps(value)
