"""One way to run jobs: in this process, on this machine's cores, or on a Dask cluster."""

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from .errors import DefectsmithError, some
from .lazy import collect_less_garbage, hide_unused_libraries

T = TypeVar("T")

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]  # results come in order

MOST_THREADS = 8  # more only queue for the interpreter
_THREAD_COUNTS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
# Or glibc hands each freed image back to the system, and the next one faults every page in again.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**24), "MALLOC_TRIM_THRESHOLD_": str(2**26)}


def batched(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` items, evenly spaced."""
    count = min(count, len(items))
    return [items[n * len(items) // count] for n in range(count)]


def usable_cores() -> int:
    """Fewer than the machine has, inside a container or under an affinity mask."""
    from loky import cpu_count

    return cpu_count()


def worker_rank() -> int:
    """This Dask worker's place among the workers on its host, or 0 outside Dask."""
    if "distributed" not in sys.modules:
        return 0
    from distributed import get_client, get_worker
    from distributed.comm import get_address_host

    try:
        own = get_worker().address
    except ValueError:
        return 0
    neighbours = (
        a for a in get_client().nthreads() if get_address_host(a) == get_address_host(own)
    )
    return sum(address < own for address in neighbours)


def threaded(function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
    """`map` on threads, for reading and writing files. Only a few results wait at a time."""
    threads = min(os.cpu_count() or 1, MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[T]] = deque()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > 4 * threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def in_batches(run: Map, size: int) -> Map:
    """`run` for items that are too quick to be a job each."""

    def each(function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
        return chain.from_iterable(run(partial(_listed, function), batched(list(items), size)))

    return each


def _listed(function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    return list(map(function, items))


@contextmanager
def job_map(workers: int | None = None, scheduler: str | None = None) -> Iterator[Map]:
    """Yield a `map` that runs on the scheduler's cluster, or else on local workers."""
    workers = workers or usable_cores()
    if scheduler:
        with _cluster(scheduler) as run:
            yield run
    elif workers == 1:
        yield map
    else:
        with worker_pool(workers, remedy="with fewer --workers") as pool:
            yield partial(_map_on, pool)


@contextmanager
def worker_pool(
    workers: int, remedy: str, threads: int = 1, with_torch: bool = False
) -> Iterator[Executor]:
    """Local processes that end with this one. `remedy` is how to run again in less memory."""
    import loky  # unlike multiprocessing, it needs no `__main__` guard in the caller's script

    pool = loky.ProcessPoolExecutor(
        workers,
        env=dict.fromkeys(_THREAD_COUNTS, str(threads))
        | ({} if with_torch else _KEEP_FREED_MEMORY),
        initializer=_start_worker,
        initargs=(os.getpid(), with_torch),
    )
    try:
        yield pool
    except BrokenExecutor as error:
        raise DefectsmithError(
            "A worker was killed, most often for lack of memory. "
            f"Run the command again {remedy}; finished work is kept."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def _map_on(pool: Executor, function: Callable[[Any], T], jobs: Iterable[Any]) -> Iterator[T]:
    # `pool.map` cancels the rest after an error, and loky then crashes as it shuts down.
    futures = deque(pool.submit(function, job) for job in jobs)
    return (futures.popleft().result() for _ in range(len(futures)))


@contextmanager
def _cluster(address: str) -> Iterator[Map]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise DefectsmithError('--scheduler needs Dask: pip install ".[dask]"') from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DefectsmithError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`."
        ) from error
    with client:
        _require_one_thread(client.nthreads())
        executor = client.get_executor(pure=False)
        try:
            yield lambda function, jobs: executor.map(partial(_run_on_dask, function), jobs)
        except KilledWorker as error:
            raise DefectsmithError(
                "One job killed several Dask workers, most often for lack of memory. "
                "Give them more and run the command again; finished work is kept."
            ) from error


def _run_on_dask(function: Callable[[Any], T], job: Any) -> T:
    from distributed import get_worker

    worker = get_worker()  # it may have joined after the run began
    _require_one_thread({worker.address: worker.state.nthreads})
    return function(job)


def _require_one_thread(threads: Mapping[str, int]) -> None:
    """Jobs set what a whole process shares, such as torch's seed and the warning filters."""
    if shared := [name for name, count in threads.items() if count > 1 or "inproc://" in name]:
        raise DefectsmithError(
            f"These Dask workers run several jobs in one process: {some(shared)}. "
            "Start them with `dask worker ADDRESS --nworkers N --nthreads 1`."
        )


def _start_worker(parent: int, with_torch: bool) -> None:
    collect_less_garbage()
    if not with_torch:
        hide_unused_libraries()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """An orphan must not write into a folder that a later run has locked."""
    import psutil  # on Windows `os.getppid` goes on naming a dead parent

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)
    os._exit(1)
