"""`evaluate run`: every experiment asked for, into one run folder."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib.metadata import version
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from synth.dataset.reader import Dataset, open_dataset
from synth.plumbing.errors import DefectsmithError, suggest
from synth.plumbing.files import sha256
from synth.plumbing.progress import OnProgress, log, silent

from ..backbones import build_trunk, weights_file
from ..backbones.weights import read_weights
from ..calibration.scenes import count_untraced, scenes_of
from ..inspection.inputs import check_proportions, usual_proportions
from ..options import DEFAULT_METHODS, METHODS, Method, Options
from ..report.pages import write_report
from ..results.records import Run, Setup, write_run, write_scores
from ..results.summary import Summary, summarise
from ..tensors.devices import pick_device
from .dispatch import dispatch
from .experiment import Experiment, experiment_label
from .folder import claim, default_folder
from .private import WithPrivateTest, shared_in, with_private_tests


def run(
    synth_dir: Dataset | str | Path,
    out: str | Path | None = None,
    *,
    methods: Sequence[Method] = DEFAULT_METHODS,
    categories: Sequence[str] = (),
    test: str | Path | None = None,
    seeds: int = 1,
    options: Options = Options(),  # noqa: B008 (frozen)
    scheduler: str | None = None,
    overwrite: bool = False,
    on_progress: OnProgress = silent,
) -> Summary:
    """Train, test and save. Results that `out` already holds for this setup are kept.

    `test` is a folder of photos to test on, in place of the dataset's own.
    """
    dataset = synth_dir if isinstance(synth_dir, Dataset) else open_dataset(synth_dir)
    dataset = replace(dataset, root=dataset.root.resolve())
    categories = _known("category", categories, list(dataset.manifest.categories))
    methods = _known("method", methods, METHODS)  # type: ignore[assignment]
    if not scheduler:
        pick_device(options.device)  # refuses one that cannot be used
    options = replace(options, weights=options.weights and options.weights.expanduser().resolve())

    with ExitStack() as stack:
        shares: Mapping[str, Dataset] = {
            category: dataset.only(category) for category in categories
        }
        private: dict[str, WithPrivateTest] = {}
        if test is not None:
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="defectsmith-")))
            shares = private = with_private_tests(dataset, categories, test, scratch, on_progress)
        _check_photos(shares, options)
        fresh = _empty_run(dataset, shares, private, options)
        home = Path(out).expanduser() if out else default_folder(dataset, fresh)
        folder, record = stack.enter_context(claim(home, dataset, fresh, overwrite))
        if scheduler and private:
            shares = stack.enter_context(shared_in(folder.resolve(), private))
        finished = {
            (result.category, result.method, result.seed)
            for result in record.results
            if (folder / result.model).exists() and (folder / result.details).exists()
        }
        experiments = [
            Experiment(
                shares[category],
                category,
                method,
                seed,
                options,
                folder.resolve(),
                with_evidence=seed == 0 and (method != "pretrained" or len(methods) == 1),
            )
            for category, method, seed in product(shares, methods, range(seeds))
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
    return replace(summary, folder=home)


def _check_photos(shares: Mapping[str, Dataset], options: Options) -> None:
    """Refuse now what would otherwise stop a run after its training."""
    scenes = {category: scenes_of(dataset, category, 0) for category, dataset in shares.items()}
    for pattern in options.keep:
        if not any(scene.matches([pattern]) for own in scenes.values() for scene in own):
            raise DefectsmithError(
                f"--keep {pattern} fits no good training photo. Give a name as the run printed it."
            )
    for category, own in scenes.items():
        dataset = shares[category]
        usual = usual_proportions([dataset.shape(scene.photo.file_name) for scene in own])
        for row in dataset.select(category, "test"):
            name = f"{category}/{row.original or row.file_name}"
            check_proportions(dataset.shape(row.file_name), usual, name)


def _known(what: str, chosen: Sequence[str], available: Sequence[str]) -> list[str]:
    for name in chosen:
        if name not in available:
            raise DefectsmithError(f"There is no {what} '{name}'. {suggest(name, available)}")
    return [name for name in available if name in chosen or not chosen]


def _empty_run(
    dataset: Dataset,
    shares: Mapping[str, Dataset],
    private: dict[str, WithPrivateTest],
    options: Options,
) -> Run:
    weights = weights_file(options.backbone, options.weights)
    build_trunk(options.backbone, read_weights(weights))  # refuses the wrong weights now
    setup = Setup(
        dataset=dataset.fingerprint,
        backbone=options.backbone,
        weights=sha256(weights),
        steps=options.steps,
        false_reject=options.false_reject,
        keep=options.keep,
        test_photos="private" if private else "dataset",
        versions={name: version(name) for name in ("defectsmith", "torch", "torchvision")},
    )
    test_sets, untraced = {}, {}
    for category, share in shares.items():
        # By the photos as taken, so that datasets of different working sizes can be compared.
        images = [(r.file_name, r.label, r.original_sha256) for r in share.select(category, "test")]
        test_sets[category] = hashlib.sha256(ascii(images).encode()).hexdigest()
        if count := count_untraced(share, category):
            untraced[category] = count
    return Run(
        setup=setup,
        recipe=dataset.recipe(),
        test_sets=test_sets,
        private_tests={category: own.record for category, own in private.items()},
        untraced=untraced,
    )
