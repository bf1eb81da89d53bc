from itertools import count, islice

from hypothesis import given
from hypothesis import strategies as st

from synth.plumbing.jobs import MOST_THREADS, threaded


@given(st.lists(st.integers(), max_size=100))
def test_threads_keep_the_order(numbers):
    assert list(threaded(str, numbers)) == list(map(str, numbers))


def test_threads_read_only_a_little_ahead():
    numbers = count()
    assert list(islice(threaded(abs, numbers), 3)) == [0, 1, 2]
    assert next(numbers) <= 3 + 4 * MOST_THREADS
