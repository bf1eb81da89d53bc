"""Jobs run on a Dask worker's threads, so they must leave the interpreter's shared state alone."""

import gc
import subprocess
import sys
import warnings

import pytest

from synth.plumbing.decoding import decode
from synth.plumbing.jobs import threaded
from synth.plumbing.shared_state import collector_paused

from .helpers import photo, save, write_recipe

# A new process, so that the imports which jobs put off have not happened yet.
WATCH_FOR_SYNTAX_TREES = """
import ast, builtins, gc, sys, traceback
from pathlib import Path
import synth.generation.generating, synth_eval.running

def watched(source, name, mode, flags=0, *more, compile=compile, **options):
    calls = {call.name for call in traceback.extract_stack()}
    if flags & ast.PyCF_ONLY_AST and gc.isenabled() and "write_report" not in calls:
        traceback.print_stack(file=sys.stdout)
    return compile(source, name, mode, flags, *more, **options)

builtins.compile = watched
recipe, parts, out, weights = sys.argv[1:]
made = synth.generate(recipe, parts, f"{out}/data", categories=["rendered_gear"], workers=1)
options = synth_eval.Options("resnet18", Path(weights), steps=1)
synth_eval.run(made.root, f"{out}/run", options=options)
"""


def test_no_job_builds_a_syntax_tree_while_garbage_may_be_collected(parts, weights, tmp_path):
    words = [write_recipe(tmp_path, "count: 60"), parts, tmp_path, weights]
    command = [sys.executable, "-c", WATCH_FOR_SYNTAX_TREES, *words]
    assert subprocess.check_output(command, text=True) == ""


@pytest.mark.parametrize("enabled", [True, False])
def test_overlapping_pauses_leave_the_collector_as_it_was(enabled):
    def collects(_):
        with collector_paused():
            sum(range(10_000))
            return gc.isenabled()

    (gc.enable if enabled else gc.disable)()
    try:
        assert not any(threaded(collects, range(500)))
        assert gc.isenabled() == enabled
    finally:
        gc.enable()


def test_decoding_on_threads_leaves_the_callers_warnings_alone(tmp_path):
    path, before = save(tmp_path / "a.jpg", photo()), list(warnings.filters)
    list(threaded(decode, [path] * 2000))
    assert warnings.filters == before
