"""Runs that are killed, run out of disk, or lose a worker."""

import errno
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from synth import DefectsmithError, export, open_dataset
from synth.source.listing import find_images

from .helpers import SYNTH, contents, quick_generate, write_recipe

# With no effect to apply, a worker starts without importing albumentations, which is slow.
QUICK_START = "defects: {patch: {weight: 0}, wear: {weight: 0}}\ncategories: [rendered_gear]"
COUNT = 400
# Exports, and dies at the given call of one of Path's methods.
KILLED_EXPORT = """
import itertools, os, sys, pathlib, synth
dataset, out, method, last = sys.argv[1:]
real, calls = getattr(pathlib.Path, method), itertools.count(1)
setattr(pathlib.Path, method, lambda *a: os._exit(9) if next(calls) == int(last) else real(*a))
synth.export(dataset, "yolo", out)
"""


@pytest.fixture(scope="module")
def expected(parts, tmp_path_factory):
    return contents(
        quick_generate(parts, tmp_path_factory.mktemp("whole"), QUICK_START, COUNT).root
    )


def files_in(folder):
    try:
        return sum(1 for _ in folder.rglob("*.*"))
    except FileNotFoundError:  # a folder went while it was being listed
        return 0


def test_eight_kills_each_resume_to_the_same_bytes(parts, expected, tmp_path):
    rng, interrupted = random.Random(0), 0
    for trial in range(8):
        folder = tmp_path / str(trial)
        command = [*SYNTH, "generate", write_recipe(folder, QUICK_START), "--source", parts]
        command += ["--out", folder / "out", "--count", str(COUNT), "--workers", str(1 + trial % 2)]
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        # Progress, not the clock, picks the moment, so that a fast machine is hit as often.
        moment = rng.randint(1, len(expected))
        while process.poll() is None and files_in(folder / "out") < moment:
            time.sleep(0.005)
        process.kill()
        process.wait()
        time.sleep(0.15)  # for its workers to notice
        interrupted += (folder / "out/.unfinished").exists()
        assert contents(quick_generate(parts, folder, QUICK_START, COUNT).root) == expected
    assert interrupted >= 5


@pytest.fixture
def full_disk(parts, tmp_path, monkeypatch):
    """A run that stopped on a half-written image."""
    write, written = Path.write_bytes, []

    def until_full(path, data):
        written.append(path)
        if len(written) > 600:
            write(path, data[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "write_bytes", until_full)
        quick_generate(parts, tmp_path, QUICK_START, COUNT)
    return tmp_path


def test_a_full_disk_resumes_without_redoing_finished_work(full_disk, parts, expected):
    with pytest.raises(DefectsmithError, match="unfinished"):
        open_dataset(full_disk / "out")
    first = full_disk / "out/synthetic/rendered_gear/images/000000.png"
    written_at = first.stat().st_mtime_ns
    assert contents(quick_generate(parts, full_disk, QUICK_START, COUNT).root) == expected
    assert first.stat().st_mtime_ns == written_at


def test_a_file_lost_after_its_receipt_is_written_again(full_disk, parts, expected):
    (full_disk / "out/synthetic/rendered_gear/images/000000.png").write_bytes(b"")
    assert contents(quick_generate(parts, full_disk, QUICK_START, COUNT).root) == expected


def test_a_changed_recipe_is_never_mixed_with_an_unfinished_run(full_disk, parts, tmp_path):
    with pytest.raises(DefectsmithError, match="a different dataset"):
        quick_generate(parts, full_disk, QUICK_START, COUNT, seed=1)
    replaced = quick_generate(parts, full_disk, QUICK_START, 150, seed=1, overwrite=True)
    fresh = quick_generate(parts, tmp_path / "fresh", QUICK_START, 150, seed=1)
    assert contents(replaced.root) == contents(fresh.root)


@pytest.mark.parametrize(("method", "call"), [("write_text", 9), ("rename", 1), ("rename", 4)])
def test_a_killed_export_never_passes_for_photos_and_can_be_run_again(
    method, call, dataset, tmp_path
):
    out = tmp_path / "killed"
    words = [KILLED_EXPORT, dataset.root, out, method, str(call)]
    assert subprocess.call([sys.executable, "-c", *words]) == 9
    assert not find_images(out)[0] or (out / "SOURCE.md").exists()

    (out / "notes.txt").write_text("mine")
    with pytest.raises(DefectsmithError, match="already exists"):
        export(dataset.root, "coco", out)
    (out / "notes.txt").unlink()

    export(dataset.root, "coco", out)
    assert contents(out) == contents(export(dataset.root, "coco", tmp_path / "whole"))
    splits = {"train.json", "val.json", "test.json"}
    assert {p.name for p in out.iterdir()} == {"images", "SOURCE.md", *splits}


def test_no_work_folder_is_left_where_an_open_file_cannot_be_deleted(parts, tmp_path, monkeypatch):
    """As on Windows."""
    unlink = os.unlink

    def unlink_if_closed(path, **options):
        if Path(path).name in {Path(file.path).name for file in psutil.Process().open_files()}:
            raise PermissionError(errno.EACCES, "The file is in use by another process")
        unlink(path, **options)

    monkeypatch.setattr(os, "unlink", unlink_if_closed)
    root = quick_generate(parts, tmp_path, QUICK_START).root
    assert not [*root.glob(".*"), *export(root, "coco", tmp_path / "coco").glob(".*")]
