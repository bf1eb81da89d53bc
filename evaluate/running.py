"""`evaluate run`: every experiment asked for, into one run folder."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import product
from pathlib import Path

from synth.dataset.reader import Dataset, open_dataset
from synth.plumbing.errors import DefectsmithError, suggest
from synth.plumbing.files import sha256
from synth.plumbing.progress import OnProgress, log, silent

from .dispatch import dispatch
from .experiment import Experiment, experiment_label
from .learning.backbone import Trunk, read_weights, weights_file
from .learning.data import split_rows
from .learning.device import pick_device
from .options import CONTROL, DEFAULT_METHODS, METHODS, Method, Options
from .report.pages import write_report
from .results.folder import claim, default_folder, resume
from .results.records import Run, Setup, write_run, write_scores
from .results.summary import Summary, summarise


def run(
    synth_dir: Dataset | str | Path,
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
    dataset = synth_dir if isinstance(synth_dir, Dataset) else open_dataset(synth_dir)
    dataset = replace(dataset, root=dataset.root.resolve())
    categories = _known("category", categories, list(dataset.manifest.categories))
    methods = _known("method", methods, METHODS)  # type: ignore[assignment]
    for category in categories:
        split = split_rows(dataset, category, options.false_reject, 0)  # refuses too few, now
        if len(split.good) < len(split.held_out):
            log.warning(
                f"{category}: the threshold takes {len(split.held_out)} good images, which leaves "
                f"only {len(split.good)} to learn from. More photos will catch more defects."
            )
    if not scheduler:
        pick_device(options.device)  # and a device that is not there
    options = replace(options, weights=options.weights and options.weights.expanduser().resolve())
    fresh = _empty_run(dataset, options)
    folder = Path(out).expanduser() if out else default_folder(dataset, fresh.setup)

    with claim(folder, dataset):
        record = resume(folder, fresh, overwrite)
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
        with dispatch(experiments, options.device, scheduler, on_progress) as results:
            try:
                for result in results:
                    record = record.with_result(result)
                    write_run(folder, record)
                    label = experiment_label(result.category, result.method, result.seed)
                    log.info(f"{label}: done in {result.seconds:.0f} s.")
            finally:
                write_scores(folder, record)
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
