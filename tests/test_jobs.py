import os
import subprocess
import sys
import threading
from itertools import count, islice

from hypothesis import given
from hypothesis import strategies as st

from synth.plumbing.jobs import MOST_THREADS, _exit_with, in_batches, threaded


@given(st.lists(st.integers(), max_size=100))
def test_threads_keep_the_order(numbers):
    assert list(threaded(str, numbers)) == list(map(str, numbers))


@given(st.lists(st.integers(), max_size=20), st.integers(1, 8))
def test_batches_keep_the_order(numbers, size):
    assert list(in_batches(map, size)(str, iter(numbers))) == list(map(str, numbers))


def test_threads_read_only_a_little_ahead():
    numbers = count()
    assert list(islice(threaded(abs, numbers), 3)) == [0, 1, 2]
    assert next(numbers) <= 3 + 4 * MOST_THREADS


def test_a_worker_ends_with_its_parent_where_its_parents_id_never_changes(monkeypatch):
    """As on Windows."""
    ended = threading.Event()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as parent:
        monkeypatch.setattr(os, "getppid", lambda: parent.pid)
        monkeypatch.setattr(os, "_exit", lambda status: ended.set())
        threading.Thread(target=_exit_with, args=(parent.pid,), daemon=True).start()
        ended_early = ended.wait(0.3)
        parent.kill()
        assert ended.wait(10)
    assert not ended_early
