"""Real examples: where they come from, their masks, and what is made of them."""

import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth import load_recipe, preview
from synth.dataset.exports import export
from synth.defects import sampler
from synth.examples.donors import Layout
from synth.examples.proposing import Proposer
from synth.examples.warps import Warp
from synth.plumbing.errors import DefectsmithError
from synth.plumbing.images import mask_as_image, read_image
from synth.rendered import SAMPLE_PARTS, Staging, damage, render, write_sample_parts

from .helpers import contents, quick_generate, save, write_recipe

GEAR = "rendered_gear"


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    write_sample_parts(folder, good=12, test=3, size=96)
    return folder


@pytest.fixture
def gear(photos, tmp_path):
    return shutil.copytree(photos / GEAR, tmp_path / GEAR)


@pytest.fixture(scope="module")
def multiplied(photos, tmp_path_factory):
    return quick_generate(photos, tmp_path_factory.mktemp("made"), "size: 96\nexamples: 4", 40)


def flawed(staging, seed, size=96):
    rng = np.random.default_rng(seed)
    return damage(*render(staging, size, rng), "spot", rng)


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def assert_masks_cover_the_changes(dataset):
    rows = [row for row in dataset.rows if row.split == "synthetic" and row.defect_type]
    assert rows
    for row in rows:
        source = dataset.image(row.source)[row.window.slices if row.window else ...]
        changed = np.atleast_3d(dataset.image(row.file_name) != source).any(axis=2)
        assert changed.any() and not changed[~dataset.mask(row.mask_file_name)].any()


def test_a_count_is_spread_over_the_types_and_never_tested(multiplied):
    for category in SAMPLE_PARTS:
        examples, tests = (multiplied.select(category, split) for split in ("example", "test"))
        assert sorted(row.defect_type for row in examples) == ["scratch"] * 2 + ["spot"] * 2
        assert sum(row.label for row in tests) == 2
        assert {row.original for row in examples}.isdisjoint(row.original for row in tests)
        assert all(row.original_sha256 and row.file_name[:9] == "examples/" for row in examples)


def test_most_images_are_transplants_of_one_type_and_the_rest_procedural(multiplied):
    types = {row.file_name: row.defect_type for row in multiplied.select(GEAR, "example")}
    rows = multiplied.select(GEAR, "synthetic")
    assert 20 <= sum(bool(row.defect_type) for row in rows) <= 36
    for row in rows:
        for defect in row.defects:
            assert (defect.kind == "transplant") == bool(row.defect_type)
            assert types.get(defect.example) == row.defect_type
            assert defect.defect_class == (row.defect_type or defect.kind)
    assert_masks_cover_the_changes(multiplied)


def test_transplants_keep_their_polarity_and_stay_on_the_part(multiplied):
    for row in multiplied.select(GEAR, "synthetic"):
        if row.defect_type:
            mask = multiplied.mask(row.mask_file_name)
            change = multiplied.image(row.file_name).astype(int) - multiplied.image(row.source)
            assert (change[mask].mean() > 0) == (row.defect_type == "scratch")
            assert multiplied.mask(row.object_mask)[mask].mean() > 0.5


def test_workers_do_not_change_the_bytes(multiplied, photos, tmp_path):
    again = quick_generate(photos, tmp_path, "size: 96\nexamples: 4", 40, workers=2)
    assert contents(again.root) == contents(multiplied.root)


def test_windows_of_large_frames_get_transplants(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(sampler, "LARGEST_WHOLE", {True: 64})
    monkeypatch.setattr(sampler, "WINDOW", 64)
    dataset = quick_generate(photos, tmp_path, "size: 96\nexamples: 2", 12)
    assert all(row.window for row in dataset.rows if row.split == "synthetic")
    assert_masks_cover_the_changes(dataset)


def test_examples_are_exported_for_training(multiplied, tmp_path):
    export(multiplied.root, "coco", tmp_path, classes=True)
    trained = json.loads((tmp_path / "train.json").read_text())
    rows = [multiplied.rows[int(image["file_name"][:7])] for image in trained["images"]]
    assert sum(row.split == "example" for row in rows) == 2 * 4
    classes = [trained["categories"][a["category_id"] - 1]["name"] for a in trained["annotations"]]
    for annotation, name in zip(trained["annotations"], classes, strict=True):
        assert rows[annotation["image_id"] - 1].defect_type in (name, None)


def test_without_examples_a_defects_class_is_its_kind(gear, tmp_path):
    dataset = quick_generate(gear, tmp_path)
    assert all(d.defect_class == d.kind for row in dataset.rows for d in row.defects)


def test_copies_and_other_exposures_of_an_example_are_not_tested(gear, tmp_path):
    image, mask = (gear / "test/spot/000.png", gear / "ground_truth/spot/000_mask.png")
    save(tmp_path / "scrap/spot/a.png", np.roll(read_image(image) * 0.8, 2, 1).astype(np.uint8))
    save(tmp_path / "scrap/spot/a_mask.png", np.roll(read_image(mask), 2, 1))
    shutil.copy(gear / "test/scratch/001.png", tmp_path / "scrap/b.png")
    dataset = quick_generate(gear, tmp_path, "size: 96\nexamples: scrap")
    repeated = {"test/spot/000.png": "spot/a.png", "test/scratch/001.png": "b.png"}
    assert dataset.manifest.categories[GEAR].repeated_examples == repeated
    assert sum(row.label for row in dataset.select(GEAR, "test")) == 4


@pytest.mark.parametrize(("extra", "examples"), [("", 1), ("examples: 0", 0), ("examples: 2", 3)])
def test_defects_under_train_are_examples(gear, tmp_path, extra, examples):
    image, mask = flawed(SAMPLE_PARTS[GEAR], 9)
    save(gear / "train/dent/x.png", image)
    save(gear / "ground_truth/dent/x_mask.png", mask_as_image(mask))
    dataset = quick_generate(gear, tmp_path, extra)
    assert len(dataset.select(GEAR, "example")) == examples
    assert sum(row.label for row in dataset.select(GEAR, "test")) == 7 - examples


@pytest.mark.parametrize(
    ("staging", "layout"),
    [(Staging(), Layout(False, True)), (Staging("none", pattern="speckle"), Layout(True, False))],
)
def test_a_proposal_finds_the_defect_and_none_in_a_good_photo(staging, layout):
    *goods, unseen = (render(staging, 128, np.random.default_rng(n))[0] for n in range(13))
    proposer, (image, mask) = Proposer(goods, layout), flawed(staging, 20, 128)
    proposal = proposer.propose(image)
    assert proposal.is_credible and not replace(proposal, rival=proposal.boldness).is_credible
    assert proposal.mask[mask].mean() > 0.7 and overlap(proposal.mask, mask) > 0.4
    assert not proposer.propose(unseen).is_credible


def test_a_wide_stain_is_proposed_whole():
    staging = Staging("none", pattern="speckle")
    *goods, image = (render(staging, 128, np.random.default_rng(n))[0] for n in range(4))
    stain = cv2.circle(np.zeros((128, 128), np.uint8), (60, 70), 28, 1, -1) > 0
    image[stain] //= 2
    proposal = Proposer(goods, Layout(True, False)).propose(image)
    assert proposal.is_credible and overlap(proposal.mask, stain) > 0.8


@pytest.mark.parametrize("count", [1, 3])
def test_blank_photos_of_mixed_sizes_and_channels_give_no_proposal(count):
    *goods, image = (np.full((32 + n, 40, 3)[: 2 + n % 2], 90, np.uint8) for n in range(count + 1))
    assert not Proposer(goods, Layout(False, False)).propose(image).is_credible


def test_a_proposed_mask_can_be_replaced_and_a_clean_photo_is_dropped(photos, tmp_path):
    name, extra = "rendered_weave", "size: 96\nexamples: scrap\nmask: {method: full}"
    image, mask = flawed(SAMPLE_PARTS[name], 3)
    image[mask] = 10
    save(tmp_path / "scrap/a.png", image)
    save(tmp_path / "scrap/clean.png", render(SAMPLE_PARTS[name], 96, np.random.default_rng(7))[0])
    dataset = quick_generate(photos / name, tmp_path, extra)
    assert [row.mask_proposed for row in dataset.select(name, "example")] == [True]
    assert dataset.manifest.categories[name].dropped_examples == ["clean.png"]

    preview(write_recipe(tmp_path, extra), photos / name, tmp_path / "preview")
    proposed = tmp_path / f"preview/{name}.proposed/a_mask.png"
    assert overlap(read_image(proposed) > 0, mask) > 0.4
    save(tmp_path / "scrap" / proposed.name, mask_as_image(mask))
    dataset = quick_generate(photos / name, tmp_path, extra, overwrite=True)
    (row,) = dataset.select(name, "example")
    assert not row.mask_proposed and np.array_equal(dataset.mask(row.mask_file_name), mask)


def test_a_box_is_refined_and_names_the_type_in_a_folder_inside_the_source(gear, tmp_path):
    image = render(SAMPLE_PARTS[GEAR], 96, np.random.default_rng(5))[0]
    line = cv2.line(np.zeros((96, 96), np.uint8), (30, 44), (44, 62), 1, 2) > 0
    save(gear / "mine/a.png", np.where(line[..., None], 10, image))
    box = {"label": "crack", "shape_type": "rectangle", "points": [[29, 43], [45, 63]]}
    (gear / "mine/a.json").write_text(json.dumps({"imagePath": "a.png", "shapes": [box]}))
    dataset = quick_generate(gear, tmp_path, f"size: 96\ncrop: false\nexamples: {GEAR}/mine")
    (row,) = dataset.select(GEAR, "example")
    assert (row.defect_type, row.mask_proposed) == ("crack", True)
    assert overlap(dataset.mask(row.mask_file_name), line) > 1.5 * line.sum() / (17 * 21)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("7", "too few for 7"),
        ("-1", "a count from 0"),
        ("2.5", "a count from 0"),
        ("nowhere", "is not a folder"),
        (".", "a subfolder for each category"),
    ],
)
def test_bad_examples_are_refused(photos, tmp_path, value, message):
    with pytest.raises(DefectsmithError, match=message):
        quick_generate(photos, tmp_path, f"examples: {value}")


def test_the_option_wins_over_a_category(tmp_path):
    path = write_recipe(tmp_path, "categories: {nut: {examples: scrap}}")
    assert load_recipe(path).settings_for("nut").examples == tmp_path / "scrap"
    assert load_recipe(path, examples="3").settings_for("nut").examples == 3


@given(st.floats(0.4, 2.5), st.complex_numbers(max_magnitude=0.2), st.floats(-4, 4))
def test_a_warp_can_be_undone_also_when_mirrored(scale, stretch, axis):
    points, plain = np.array([3 + 4j, -20 + 1j], np.complex64), Warp(scale, stretch, 1)
    for warp in (plain, plain.mirrored(axis)):
        assert np.allclose(warp.undone(warp(points)), points, atol=1e-3)
