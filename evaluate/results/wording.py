"""A run in plain sentences and tables, for the terminal and the report alike."""

import math
from collections.abc import Sequence
from itertools import groupby

from synth.plumbing.errors import some

from ..calibration.strays import FEWEST_TO_JUDGE
from ..calibration.threshold import photos_needed, promised_rate
from ..options import Method
from .estimates import mean_of
from .records import PrivateTest
from .summary import Entry, Lift, Summary

NO_VALUE = "–"

Table = tuple[list[str], list[list[str]]]

_GAINS = {"better": "", "worse": " They did harm.", "noise": " That is within noise."}


def answers(summary: Summary) -> list[str]:
    """What the synthetic defects add comes first, and `patch` before the other methods."""
    rate = summary.run.setup.false_reject
    scored = {method: list(summary.scored(method).values()) for method in summary.methods}
    order = sorted(
        (method for method in scored if scored[method]),
        key=lambda method: (scored[method][0].gain is None, method != "patch"),
    )
    lines = [_answer(method, scored[method], rate) for method in order]
    return lines + [_untested(entry) for entry in summary.entries if entry.auroc is None]


def tables(summary: Summary) -> list[Table]:
    """Each fits 80 columns. A column with no figure is left out, and so is such a table."""
    at_rate = f"at {100 * summary.run.setup.false_reject:g}% rejects"
    equal = "caught_at_equal_rejects"
    gains = {
        "ROC-AUC added (95% interval)": lambda e: e.gain.text("+"),
        "control's ROC-AUC": lambda e: percent(e.control_auroc.value),
        f"caught {at_rate}": lambda e: percent(e.mean(equal)),
        "control's": lambda e: percent(e.mean(equal, of_control=True)),
    }
    ranking = {
        "ROC-AUC (95% interval)": lambda e: e.auroc.text() if e.auroc else NO_VALUE,
        "pixel AUROC": lambda e: percent(e.mean("pixel_auroc")),
        "pixel AP": lambda e: percent(e.mean("pixel_ap")),
        "AUPRO": lambda e: percent(e.mean("aupro")),
    }
    verdicts = {
        "good rejected": lambda e: percent(e.mean("good_rejected")),
        "defects caught": lambda e: percent(e.mean("defects_caught")),
        "seconds": lambda e: f"{e.mean('seconds'):.0f}",
    }
    controlled = [entry for entry in summary.entries if entry.gain]
    made = []
    for entries, columns in (
        (controlled, gains),
        (summary.entries, ranking),
        (summary.entries, verdicts),
    ):
        cells = {name: [cell(entry) for entry in entries] for name, cell in columns.items()}
        if filled := {name: own for name, own in cells.items() if set(own) - {NO_VALUE}}:
            rows = zip(entries, *filled.values(), strict=True)
            body = [[entry.category, entry.method, *rest] for entry, *rest in rows]
            made.append((["category", "method", *filled], body))
    return made


def notes(summary: Summary) -> dict[str, list[str]]:
    """For each category: what was chosen or set aside, and what its thresholds promise."""
    found = {}
    for category, group in groupby(summary.entries, lambda entry: entry.category):
        entries, rate = list(group), summary.run.setup.false_reject
        found[category] = [
            *_test_notes(summary.run.private_tests.get(category)),
            *_mix_notes(entries),
            *_stray_notes(entries),
            *_threshold_notes(entries, rate),
            *_untraced_notes(entries, summary.run.untraced.get(category, 0)),
        ]
    return found


def percent(value: float | None) -> str:
    return NO_VALUE if value is None else f"{100 * value:.1f}"


def _answer(method: Method, entries: Sequence[Entry], rate: float) -> str:
    scope = "1 category" if len(entries) == 1 else f"{len(entries)} categories"
    mean = mean_of([entry.auroc for entry in entries if entry.auroc])
    if not (lift := Lift.of(entries)):
        return f"{method}: mean ROC-AUC {mean.text()} over {scope}."
    gain, (own, control) = lift.auroc, lift.caught
    return (
        f"{method}: the synthetic defects add {gain.text('+')} points of ROC-AUC over {scope}, "
        f"from its control's {percent(mean.value - gain.value)} to {percent(mean.value)}."
        f"{_GAINS[gain.verdict]} At equal false rejects (at most {100 * rate:g}%) it catches "
        f"{own:.0%} of the defects, and its control {control:.0%}."
    )


def _untested(entry: Entry) -> str:
    line = f"{entry.category}, {entry.method}: ROC-AUC needs real defects and real good parts."
    if (synthetic := entry.mean("synthetic_auroc")) is None:
        return line
    return (
        f"{line} On unseen synthetic defects it is {percent(synthetic)}, "
        "which is no measure of real ones."
    )


def _test_notes(test: PrivateTest | None) -> list[str]:
    if test is None:
        return []
    lines = [
        f"Tested on {test.good} good and {test.defective} defective photos from {test.folder}, "
        "outside the dataset."
    ]
    if test.left_out:
        lines.append(f"Not tested, as they repeat what was trained on: {some(test.left_out)}.")
    if test.unused_imports:
        lines.append(f"Not trained on: {test.unused_imports} imported images made from them.")
    return lines


def _untraced_notes(entries: Sequence[Entry], count: int) -> list[str]:
    trained = [e.method for e in entries if e.results[0].control and e.results[0].steps]
    if not (count and trained):
        return []
    return [
        f"{count} imported images may show good photos that were meant to be unseen, so the "
        f"threshold of {some(trained)} may reject more good parts than it promises."
    ]


def _mix_notes(entries: Sequence[Entry]) -> list[str]:
    lines = []
    for result in (entry.results[0] for entry in entries):
        if result.settings and result.settings.method == "patch" and result.mix_aurocs:
            tried = ", ".join(f"{name} {percent(own)}" for name, own in result.mix_aurocs.items())
            lines.append(
                f'patch chose the mix "{result.settings.mix.name}" by synthetic defects on unseen '
                f"good photos (ROC-AUC: {tried})."
            )
    return lines


def _stray_notes(entries: Sequence[Entry]) -> list[str]:
    methods: dict[tuple[str, ...], list[str]] = {}
    for entry in entries:
        if names := sorted({name for result in entry.results for name in result.strays}):
            methods.setdefault(tuple(names), []).append(entry.method)
    if max(entry.results[0].held_out for entry in entries) < FEWEST_TO_JUDGE and not methods:
        return [f"Under {FEWEST_TO_JUDGE} photos are too few to check for outliers."]
    return [
        f"Set aside by {some(own)} as far unlike the other good photos: {some(names, 20)}. "
        "If one is good, name it with --keep."
        for names, own in methods.items()
    ]


def _threshold_notes(entries: Sequence[Entry], rate: float) -> list[str]:
    broken = [
        e for e in entries if (e.mean("good_rejected") or 0) > (e.mean("false_reject_bound") or 1)
    ]
    holding: dict[int, list[Entry]] = {}  # by the photos that set the threshold
    for entry in entries:
        if entry not in broken:
            holding.setdefault(min(r.held_out for r in entry.results), []).append(entry)
    lines = [_promise(alike, photos, rate) for photos, alike in holding.items()]
    for entry in broken:
        tested = sum(not image.label for image in entry.details[0].test)
        lines.append(
            f"The false-reject rate of {entry.method} did not hold: it rejected "
            f"{entry.mean('good_rejected'):.0%} of the {tested} good test photos. "
            "If they differ from the training photos, train on more that are like them."
        )
    return lines


def _promise(entries: Sequence[Entry], photos: int, rate: float) -> str:
    aim = f"It aims to reject at most {100 * rate:g}% of good parts"
    if promised_rate(photos, rate) > rate:
        aim = (
            f"So few cannot promise {100 * rate:g}% false rejects, which needs "
            f"{photos_needed(rate)}: expect up to {100 * promised_rate(photos, rate):.2g}%"
        )
    bound = max(result.false_reject_bound for entry in entries for result in entry.results)
    return (
        f"The threshold of {some(entry.method for entry in entries)} comes from {photos} good "
        f"photos, each scored as unseen. {aim}. With 95% confidence the true rate is below "
        f"{math.ceil(100 * bound)}%."
    )
