"""A real Dask cluster on loopback."""

import os
import signal
import time

import pytest
from distributed import Client, LocalCluster

import synth_eval
from synth import DefectsmithError
from synth.plumbing.jobs import job_map, worker_rank

from .helpers import contents, quick_generate


def local_cluster(workers, threads):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=threads,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=50,
    )


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(workers=2, threads=1) as cluster:
        yield cluster


def test_workers_on_one_host_have_ranks_of_their_own(cluster):
    def process_and_rank(_):
        time.sleep(0.05)
        return os.getpid(), worker_rank()

    with job_map(scheduler=cluster.scheduler_address) as run:
        seen = set(run(process_and_rank, range(40)))
    assert sorted(rank for _, rank in seen) == [0, 1]
    assert worker_rank() == 0


def test_workers_with_several_threads_are_refused_even_if_they_join_late():
    with local_cluster(workers=0, threads=2) as cluster:
        with job_map(scheduler=cluster.scheduler_address) as run:
            cluster.scale(1)
            with pytest.raises(DefectsmithError, match="--nthreads 1"):
                list(run(abs, [1]))
        with pytest.raises(DefectsmithError, match="--nthreads 1"):
            job_map(scheduler=cluster.scheduler_address).__enter__()


def test_a_cluster_gives_the_local_bytes(cluster, dataset, parts, tmp_path):
    made = quick_generate(parts, tmp_path, "size: 96", 120, scheduler=cluster.scheduler_address)
    assert contents(made.root) == contents(dataset.root)


def test_evaluation_runs_by_category_and_seed(cluster, dataset, weights, tmp_path):
    options = {
        "methods": ["classifier"],
        "seeds": 2,
        "options": synth_eval.Options("resnet18", weights, 2),
    }
    remote = synth_eval.run(
        dataset.root, tmp_path / "a", scheduler=cluster.scheduler_address, **options
    )
    local = synth_eval.run(dataset.root, tmp_path / "b", categories=["rendered_gear"], **options)
    assert len(remote.run.results) == 4
    for theirs, ours in zip(remote.run.results, local.run.results, strict=False):
        assert theirs.threshold == pytest.approx(ours.threshold, abs=0.1)


def test_a_worker_killed_midway_changes_nothing(cluster, parts, tmp_path):
    with Client(cluster, set_as_default=False) as client:
        victims = [next(iter(client.run(os.getpid).values()))]

    def kill_one(label, done, total):
        if label.endswith("writing") and done > total // 3 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    options = {"count": 1500, "categories": ["rendered_gear"]}
    address = cluster.scheduler_address
    made = quick_generate(parts, tmp_path / "a", scheduler=address, on_progress=kill_one, **options)
    assert not victims
    assert contents(made.root) == contents(quick_generate(parts, tmp_path / "b", **options).root)
