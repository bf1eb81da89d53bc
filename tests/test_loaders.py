"""Datasets and shards, as Hugging Face `datasets` and `webdataset` load them."""

import json
import shutil

import numpy as np
import pytest

from synth import export, open_dataset
from synth.dataset.schema import Row

from .helpers import odd_classes, quick_generate, rewrite


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_DATASETS_OFFLINE", "1")
    import datasets

    return lambda path, **more: datasets.load_dataset(str(path), cache_dir=tmp_path / "hf", **more)


@pytest.fixture(scope="module")
def made(parts, tmp_path_factory):
    """With odd class names, and one real defect that has no mask."""
    root = quick_generate(
        parts / "rendered_gear", tmp_path_factory.mktemp("a"), odd_classes(), 40
    ).root
    rewrite(root, "metadata.jsonl", '"rendered_gear/ground_truth/spot/000.png"', "null")
    return open_dataset(root)


@pytest.fixture(scope="module")
def shards(made, tmp_path_factory):
    return export(made.root, "webdataset", tmp_path_factory.mktemp("shards"), classes=True)


def assert_is_its_mask(mask, row, dataset):
    if row.mask_file_name:
        assert np.array_equal(np.array(mask) > 0, dataset.mask(row.mask_file_name))
    else:
        assert mask is None if row.label else not np.any(mask)


def test_datasets_loads_every_row_and_column(made, load):
    for theirs, ours in zip(load(made.root, split="train"), made.rows, strict=True):
        assert np.array_equal(theirs.pop("image"), made.image(ours.file_name))
        assert_is_its_mask(theirs.pop("mask"), ours, made)
        assert theirs == ours.model_dump(exclude={"file_name", "mask_file_name"})


def test_datasets_loads_columns_that_are_null_for_the_first_10_mb(made, load, tmp_path):
    root = shutil.copytree(made.root, tmp_path / "long")
    first = made.rows[0].model_copy(update={"original": "x" * 2**14}).model_dump_json() + "\n"
    (root / "metadata.jsonl").write_text(first * 700 + (root / "metadata.jsonl").read_text())
    rows = load(root, split="train")
    assert list(rows["defect_type"])[700:] == [row.defect_type for row in made.rows]
    assert rows[-1]["defects"] == made.rows[-1].model_dump()["defects"]


def test_datasets_loads_the_shards_whole_by_their_card(made, shards, load):
    splits, rows = load(shards), []
    assert list(splits) == ["train", "validation", "test"]
    for sample in (sample for split in splits.values() for sample in split):
        rows.append(Row(**sample["json"] | {"defects": sample["json"]["defects"] or []}))
        assert_is_its_mask(sample["mask.png"], rows[-1], made)
    assert sorted(rows, key=str) == sorted(made.rows, key=str)


def test_datasets_finds_every_shard_without_the_card(made, shards, load):
    splits = load("webdataset", data_dir=str(shards))
    assert len(splits) == 3 and sum(map(len, splits.values())) == len(made.rows)


def test_webdataset_reads_the_shards(made, shards):
    import webdataset

    paths = sorted(map(str, shards.glob("*.tar")))
    samples = list(webdataset.WebDataset(paths, shardshuffle=False).decode("pil"))
    names = json.loads((shards / "classes.json").read_text())
    assert len(samples) == len(made.rows)
    for sample in samples:
        row = Row(**sample["json"])
        assert sample["cls"] == row.label
        assert np.array_equal(sample["png"], made.image(row.file_name))
        assert ("mask.png" in sample) == bool(row.mask_file_name or not row.label)
        if row.defects:
            shown = {names[number] for number in np.unique(sample["classes.png"])}
            assert shown == {"background", *(defect.defect_class for defect in row.defects)}
