"""Verifying a dataset, and distrusting it."""

import json
import shutil
import subprocess
from contextlib import suppress
from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synth import DefectsmithError, export, open_dataset
from synth.plumbing.files import check_relative, folder_name

from .helpers import contents, photo, quick_generate, rewrite, save

IMAGE = "synthetic/rendered_gear/images/000003.png"


def test_changed_missing_and_extra_files_are_named(dataset_copy):
    (dataset_copy / IMAGE).write_bytes(b"x")
    (dataset_copy / "README.md").unlink()
    (dataset_copy / "rendered_gear/notes.txt").touch()
    (dataset_copy / ".DS_Store").touch()
    with pytest.raises(DefectsmithError) as error:
        open_dataset(dataset_copy)
    lines = [line.strip() for line in str(error.value).splitlines()[1:4]]
    assert lines == [f"changed: {IMAGE}", "missing: README.md", "extra: rendered_gear/notes.txt"]


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="needs the sha256sum command")
def test_sha256sum_agrees(dataset_copy):
    def check():
        command = ["sha256sum", "-c", "--quiet", "--strict", "SHA256SUMS"]
        return subprocess.run(
            command, cwd=dataset_copy, capture_output=True, check=False
        ).returncode

    assert check() == 0
    (dataset_copy / IMAGE).write_bytes(b"x")
    assert check() == 1


@pytest.mark.parametrize("key", ["file_name", "mask_file_name", "object_mask", "source"])
@pytest.mark.parametrize("path", ["../a.png", "/a.png", "a/../../b.png", "C:/a.png", "..\\a.png"])
def test_metadata_that_points_outside_is_refused(key, path, dataset, dataset_copy):
    old = getattr(dataset.select("rendered_gear", "synthetic")[0], key)
    rewrite(dataset_copy, "metadata.jsonl", f'"{key}":"{old}"', f'"{key}":{json.dumps(path)}')
    with pytest.raises(DefectsmithError, match="outside its folder"):
        open_dataset(dataset_copy)


@settings(max_examples=500)
@given(st.text("a./:\\\0\n", max_size=6))
def test_a_path_that_passes_stays_inside_on_every_system(name):
    with suppress(ValueError):
        check_relative(name)
        for path in (PurePosixPath(name), PureWindowsPath(name)):
            assert not path.anchor and ".." not in path.parts


def test_checksums_and_categories_that_point_outside_are_refused(dataset_copy):
    rewrite(dataset_copy, "dataset.json", '"rendered_gear"', '"../gear"')
    with pytest.raises(DefectsmithError, match="outside its folder"):
        open_dataset(dataset_copy)
    with (dataset_copy / "SHA256SUMS").open("a") as file:
        file.write(f"{'0' * 64}  ../secret\n")
    with pytest.raises(DefectsmithError, match="SHA256SUMS, line"):
        open_dataset(dataset_copy)


@pytest.mark.parametrize("name", [IMAGE, "rendered_gear/train"])
def test_links_out_of_the_folder_are_refused(name, dataset_copy, tmp_path):
    (dataset_copy / name).symlink_to((dataset_copy / name).rename(tmp_path / "moved"))
    with pytest.raises(DefectsmithError, match="damaged"):
        open_dataset(dataset_copy)


def test_a_newer_format_is_refused(dataset_copy):
    rewrite(dataset_copy, "dataset.json", '"format_version": 2', '"format_version": 3')
    with pytest.raises(DefectsmithError, match="newer format"):
        open_dataset(dataset_copy)


def test_export_never_writes_over_files_or_into_the_dataset(dataset_copy, tmp_path):
    before = contents(tmp_path)
    for out in (tmp_path, dataset_copy / "yolo"):
        with pytest.raises(DefectsmithError, match="--out"):
            export(dataset_copy, "yolo", out)
    assert contents(tmp_path) == before


def test_a_category_holds_only_what_mvtec_readers_expect(dataset):
    """anomalib takes any image outside a `good` folder for a real defect, and pairs by order."""
    paths = sorted((dataset.root / "rendered_gear").rglob("*.png"))
    others = [path.parts[-3:] for path in paths if path.parent.name != "good"]
    masks, images = others[: len(others) // 2], others[len(others) // 2 :]
    assert masks == [("ground_truth", *path[1:]) for path in images]
    assert {path[0] for path in images} == {"test"}


def test_exported_names_are_safe_on_every_system(tmp_path):
    save(tmp_path / "a\\..\\b:c/0.png", photo())
    made = quick_generate(tmp_path / "a\\..\\b:c", tmp_path)
    out = export(made.root, "yolo", tmp_path / "yolo")
    assert {path.name[8:] for path in out.glob("images/*/*")} == {"a_.._b_c.png"}


@pytest.mark.parametrize("name", ["aux", "CON", "nul.txt", "COM1", "lpt9.a.b", "prn .png", "com²"])
def test_windows_device_names_are_changed(name):
    assert folder_name(name) == f"_{name}"


@pytest.mark.parametrize("name", ["auxiliary", "cone", "com10", "a.nul"])
def test_names_that_only_resemble_a_devices_are_kept(name):
    assert folder_name(name) == name
