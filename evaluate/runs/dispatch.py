"""Where experiments run: in this process, one on each GPU, or on a Dask cluster."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from queue import SimpleQueue

from synth.plumbing.jobs import job_map, usable_cores, worker_pool
from synth.plumbing.progress import OnProgress, log, track

from ..results.records import Result
from ..tensors.devices import describe, devices_for, pick_device
from .experiment import Experiment


@contextmanager
def dispatch(
    experiments: Sequence[Experiment],
    device: str | None,
    scheduler: str | None,
    on_progress: OnProgress,
) -> Iterator[Iterator[Result]]:
    """Yield the experiments' results, in any order. Leaving the block stops the rest."""
    devices = [] if scheduler else devices_for(device)[: max(len(experiments), 1)]
    if device != "cpu" and devices != ["cpu"]:
        log.info("A GPU adds up in no fixed order, so there a seed does not repeat its scores.")
    if scheduler:
        with job_map(scheduler=scheduler) as run:
            yield run(Experiment.run, experiments)
        return
    log.info(f"Device: {'; '.join(describe(pick_device(name)) for name in devices)}.")
    if len(devices) == 1:
        yield (experiment.run(on_progress) for experiment in experiments)
    else:
        with _spread(experiments, devices) as results:
            yield track(results, "experiments", len(experiments), on_progress)


@contextmanager
def _spread(experiments: Sequence[Experiment], devices: list[str]) -> Iterator[Iterator[Result]]:
    """Each device has a process of its own, and takes the next experiment when it is free."""
    idle: SimpleQueue[tuple[str, Executor]] = SimpleQueue()

    def run_on_idle(experiment: Experiment) -> Result:
        device, process = idle.get()
        try:
            placed = replace(experiment, options=replace(experiment.options, device=device))
            return process.submit(placed.run).result()
        finally:
            idle.put((device, process))

    threads = max(usable_cores() // len(devices), 1)
    with ThreadPoolExecutor(len(devices)) as waiters, ExitStack() as processes:
        for device in devices:
            pool = worker_pool(1, "with --device cuda:0", threads, with_torch=True)
            idle.put((device, processes.enter_context(pool)))
        futures = [waiters.submit(run_on_idle, experiment) for experiment in experiments]
        processes.callback(waiters.shutdown, wait=False, cancel_futures=True)
        yield (future.result() for future in as_completed(futures))
