"""`evaluate run`: every experiment asked for, into one run folder."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from itertools import count, product
from pathlib import Path

from synth.dataset.reader import Dataset, open_dataset
from synth.plumbing.errors import DefectsmithError, suggest
from synth.plumbing.files import is_litter, sha256, sole_writer, write_whole
from synth.plumbing.jobs import job_map
from synth.plumbing.progress import OnProgress, log, silent

from .experiment import Experiment
from .learning.backbone import Trunk, read_weights, weights_file
from .learning.data import split_rows
from .learning.device import describe, pick_device
from .options import CONTROL, DEFAULT_METHODS, METHODS, Method, Options
from .report.pages import write_report
from .results.records import RESULTS, Run, Setup, read_run, write_scores
from .results.summary import Summary, summarise

_LOCK = ".lock"


def run(
    synth_dir: str | Path,
    out: str | Path | None = None,
    *,
    methods: Sequence[Method] = DEFAULT_METHODS,
    categories: Sequence[str] = (),
    seeds: int = 1,
    options: Options = Options(),  # noqa: B008 (frozen)
    scheduler: str | None = None,
    overwrite: bool = False,
    on_progress: OnProgress = silent,
) -> Summary:
    """Train, test and save. Results that `out` already holds for this setup are kept."""
    dataset = open_dataset(synth_dir)
    dataset = replace(dataset, root=dataset.root.resolve())
    categories = _known("category", categories, list(dataset.manifest.categories))
    methods = _known("method", methods, METHODS)  # type: ignore[assignment]
    for category in categories:
        split_rows(dataset, category, options.false_reject, 0)  # refuses too few images now
    if not scheduler:
        log.info(f"Device: {describe(pick_device(options.device))}.")
    options = replace(options, weights=options.weights and options.weights.expanduser().resolve())
    fresh = _empty_run(dataset, options)
    folder = Path(out).expanduser() if out else _default_folder(dataset, fresh.setup)

    with _claim(folder, dataset), job_map(1, scheduler) as run_all:
        record = _resume(folder, fresh, overwrite)
        finished = {
            (result.category, result.method, result.seed)
            for result in record.results
            if (folder / result.model).exists() and (folder / result.details).exists()
        }
        shares = {category: dataset.only(category) for category in categories}
        experiments = [
            Experiment(
                shares[category],
                category,
                method,
                seed,
                options,
                folder.resolve(),
                with_evidence=seed == 0 and (method != CONTROL or len(methods) == 1),
            )
            for category, method, seed in product(categories, methods, range(seeds))
            if (category, method, seed) not in finished
        ]
        if finished:
            log.info(f"{folder} already holds {len(finished)} finished results, which are kept.")
        progress = silent if scheduler else on_progress
        results = run_all(lambda experiment: experiment.run(progress), experiments)
        for experiment, result in zip(experiments, results, strict=True):
            record = record.with_result(result)
            write_whole(folder / RESULTS, record.model_dump_json(indent=2))
            write_scores(folder, record)
            log.info(f"{experiment.label}: done in {result.seconds:.0f} s.")
        summary = summarise(folder, record)
        write_report(summary)
    return summary


def _known(what: str, chosen: Sequence[str], available: Sequence[str]) -> list[str]:
    for name in chosen:
        if name not in available:
            raise DefectsmithError(f"There is no {what} '{name}'. {suggest(name, available)}")
    return [name for name in available if name in chosen or not chosen]


def _empty_run(dataset: Dataset, options: Options) -> Run:
    weights = weights_file(options.backbone, options.weights)
    Trunk(options.backbone, read_weights(weights))  # refuses the wrong weights now
    setup = Setup(
        dataset=dataset.fingerprint,
        backbone=options.backbone,
        weights=sha256(weights),
        steps=options.steps,
        false_reject=options.false_reject,
        versions={name: version(name) for name in ("defectsmith", "torch", "torchvision")},
    )
    test_sets = {}
    for category in dataset.manifest.categories:
        # By the photos as taken, so that datasets of different working sizes can be compared.
        images = [
            (r.file_name, r.label, r.original_sha256) for r in dataset.select(category, "test")
        ]
        test_sets[category] = hashlib.sha256(ascii(images).encode()).hexdigest()
    return Run(setup=setup, recipe=dataset.recipe(), test_sets=test_sets)


def _default_folder(dataset: Dataset, setup: Setup) -> Path:
    """The first of runs/NAME, runs/NAME-2, ... that is free or holds this same run."""
    for number in count(1):
        folder = Path("runs", dataset.root.name + (f"-{number}" if number > 1 else ""))
        try:
            if not folder.exists() or read_run(folder).setup == setup:
                break
        except DefectsmithError:
            continue
    return folder


@contextmanager
def _claim(folder: Path, dataset: Dataset) -> Iterator[None]:
    if folder.resolve().is_relative_to(dataset.root):
        raise DefectsmithError(f"{folder} is inside the dataset. Choose another --out.")
    is_free = not folder.exists() or (
        folder.is_dir() and all(p.name == _LOCK or is_litter(p.name) for p in folder.iterdir())
    )
    if not is_free:
        try:
            read_run(folder)
        except DefectsmithError as error:
            raise DefectsmithError(
                f"{folder} exists and is not a run. Choose another --out."
            ) from error
    folder.mkdir(parents=True, exist_ok=True)
    with sole_writer(folder, _LOCK):
        yield


def _resume(folder: Path, fresh: Run, overwrite: bool) -> Run:
    if (folder / RESULTS).exists():
        earlier = read_run(folder)
        changed = [key for key, value in earlier.setup if value != getattr(fresh.setup, key)]
        if not overwrite and not changed:
            return earlier
        if not overwrite and earlier.results:
            raise DefectsmithError(
                f"{folder} holds a run with other {' and '.join(changed)}. "
                "Replace it with --overwrite, or choose another --out."
            )
        for path in (folder / name for r in earlier.results for name in (r.model, r.details)):
            if path.resolve().is_relative_to(folder.resolve()):
                path.unlink(missing_ok=True)
    write_whole(folder / RESULTS, fresh.model_dump_json(indent=2))
    return fresh
