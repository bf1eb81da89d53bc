import json
import subprocess
import sys

import numpy as np
import pytest

from synth import DefectsmithError, generate, open_dataset
from synth.dataset.writer import claim

from .helpers import contents, photo, quick_generate, save


def test_every_sample_differs_from_its_source_only_inside_its_mask(dataset):
    rows = [row for row in dataset.rows if row.split == "synthetic"]
    assert len(rows) == 240
    for row in rows:
        changed = (dataset.image(row.file_name) != dataset.image(row.source)).any(axis=2)
        assert changed.any()
        assert not changed[~dataset.mask(row.mask_file_name)].any()


def test_bytes_do_not_depend_on_the_workers(dataset, parts, tmp_path):
    again = quick_generate(parts, tmp_path, "size: 96", count=120, workers=3)
    assert contents(again.root) == contents(dataset.root)


def test_a_sample_does_not_depend_on_the_count_or_the_other_categories(dataset, parts, tmp_path):
    alone = quick_generate(parts, tmp_path, "size: 96", count=50, categories=["rendered_weave"])
    images = {name: digest for name, digest in alone.checksums.items() if name.endswith(".png")}
    assert images.items() <= dataset.checksums.items()


def test_the_seed_changes_the_samples(dataset, parts, tmp_path):
    other = quick_generate(parts, tmp_path, "size: 96", seed=1)
    name = "synthetic/rendered_gear/images/000000.png"
    assert other.checksums[name] != dataset.checksums[name]


def test_the_resolved_recipe_makes_the_same_dataset(dataset, parts, tmp_path):
    again = generate(dataset.root / "recipe.yaml", parts, tmp_path / "out", workers=1)
    assert open_dataset(again.root).fingerprint == dataset.fingerprint


def test_a_dataset_holds_no_path_of_this_machine(parts, tmp_path):
    save(tmp_path / "rust/a.png", photo())
    recipe = f"source: {parts}\ndefects: {{rust: {{content: texture, textures: rust, weight: 99}}}}"
    made = quick_generate(None, tmp_path, recipe)
    assert not any(str(tmp_path.parent).encode() in data for data in contents(made.root).values())
    assert any(defect.kind == "rust" for row in made.rows for defect in row.defects)


def test_metadata_has_the_fixed_columns(dataset):
    rows = [json.loads(line) for line in (dataset.root / "metadata.jsonl").read_text().splitlines()]
    synthetic = next(row for row in rows if row["split"] == "synthetic")
    assert {"file_name", "category", "label", "mask_file_name", "source", "object_mask"} < set(
        synthetic
    )
    assert {row["split"] for row in rows} == {"train", "synthetic", "test"}


def test_the_card_carries_the_credit_and_tests_can_be_left_out(parts, tmp_path):
    recipe = "include_test: false\ncredit: {text: '<b>Plant 2</b>', licence: CC BY 4.0}"
    made = quick_generate(parts, tmp_path, recipe)
    card = (made.root / "README.md").read_text()
    assert r"\<b\>Plant 2" in card and "CC BY 4.0" in card
    assert not any("/test/" in name or "ground_truth" in name for name in made.checksums)


@pytest.mark.parametrize("name", ["notes.txt", "dataset.json", "SHA256SUMS"])
def test_a_foreign_folder_is_never_touched(name, parts, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("mine")
    with pytest.raises(DefectsmithError, match="is not a dataset"):
        quick_generate(parts, tmp_path, overwrite=True)
    assert [path.name for path in (tmp_path / "out").iterdir()] == [name]


def test_a_different_dataset_is_replaced_only_when_told(parts, tmp_path):
    before = contents(quick_generate(parts, tmp_path, count=6).root)
    assert contents(quick_generate(parts, tmp_path, count=6).root) == before
    with pytest.raises(DefectsmithError, match="--overwrite"):
        quick_generate(parts, tmp_path, count=2)
    assert contents(tmp_path / "out") == before
    replaced = quick_generate(parts, tmp_path, count=2, overwrite=True)
    assert contents(replaced.root) == contents(
        quick_generate(parts, tmp_path / "new", count=2).root
    )


def test_a_changed_photo_makes_a_different_dataset(tmp_path):
    save(tmp_path / "nut/0.png", photo(0))
    quick_generate(tmp_path / "nut", tmp_path)
    save(tmp_path / "nut/0.png", photo(1))
    with pytest.raises(DefectsmithError, match="a different dataset"):
        quick_generate(tmp_path / "nut", tmp_path)


def test_overwrite_spares_a_users_file(parts, tmp_path):
    quick_generate(parts, tmp_path)
    save(tmp_path / "out/rendered_gear/mine.png", photo())
    before = contents(tmp_path / "out")
    with pytest.raises(DefectsmithError, match=r"mine\.png"):
        quick_generate(parts, tmp_path, count=2, overwrite=True)
    assert contents(tmp_path / "out") == before


def test_a_dataset_cannot_overwrite_its_own_source(parts, tmp_path):
    made = quick_generate(parts, tmp_path)
    with pytest.raises(DefectsmithError, match="holds the source photos"):
        quick_generate(made.root / "rendered_gear", tmp_path, overwrite=True)


@pytest.mark.parametrize("place", [".", "good"])
def test_a_dataset_inside_the_source_is_not_read_as_photos(place, tmp_path):
    save(tmp_path / place / "0.png", photo())
    first = quick_generate(tmp_path, tmp_path / place)
    assert quick_generate(tmp_path, tmp_path / place).fingerprint == first.fingerprint


def test_a_second_run_on_a_folder_is_refused(parts, tmp_path):
    with claim(tmp_path / "out"), pytest.raises(DefectsmithError, match="Another run"):
        quick_generate(parts, tmp_path)


def test_grey_parts_stay_grey(tmp_path):
    save(tmp_path / "nut/0.jpg", np.dstack([photo()[..., 2]] * 3))
    made = quick_generate(tmp_path / "nut", tmp_path, count=30)
    assert {made.image(row.file_name).ndim for row in made.rows} == {2}


def test_synth_never_imports_torch():
    code = "import sys, synth.cli; synth.generate, synth.init; assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_examples_leave_the_heavy_imports_to_the_workers(parts, tmp_path):
    code = """
import sys, synth
synth.generate(synth.load_recipe("general", examples=2, count=4), *sys.argv[1:], workers=2)
print({"albumentations", "torch"} & set(sys.modules))
"""
    command = [sys.executable, "-c", code, parts / "rendered_gear", tmp_path / "out"]
    assert subprocess.check_output(command, text=True).strip() == "set()"
