import logging
import ntpath
import os
from itertools import pairwise

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from synth import DefectsmithError
from synth.generation import starter
from synth.rendered import SAMPLE_PARTS, Staging, render
from synth.source.likeness import Thumbnail, is_same_scene
from synth.source.scenes import find_repeats, find_scenes

from .helpers import contents, photo, quick_generate, save

SIZE = 128
RECIPE = f"size: {SIZE}"
DUST = np.random.default_rng(99).normal(0, 4, (SIZE, SIZE, 1))


def part(seed):
    """A mottled disc, always in the same place on the same dusty backdrop."""
    rng = np.random.default_rng(seed)
    disc = cv2.circle(np.zeros((SIZE, SIZE), np.uint8), (64, 64), 44, 1, -1)[..., None]
    mottle = cv2.resize(rng.normal(0, 8, (40, 40)), (SIZE, SIZE))[..., None]
    return (np.where(disc, np.array([190, 150, 90]) + mottle, 50) + DUST).astype(np.uint8)


def shot(image, seed):
    rng = np.random.default_rng(seed)
    motion = cv2.getRotationMatrix2D((64, 64), rng.uniform(-1, 1), 1)
    motion[:, 2] += rng.uniform(-3, 3, 2)
    moved = cv2.warpAffine(image, motion, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
    exposed = moved * rng.uniform(0.96, 1.04) + rng.normal(0, 1.5, image.shape)
    return exposed.clip(0, 255).astype(np.uint8)


def flawed(image, colour=(90, 70, 40), side=3):
    image = image.copy()
    image[50 : 50 + side, 70 : 70 + side] = colour
    return image


def scenes_of(images):
    return find_scenes([Thumbnail.of(image) for image in images])


def save_shots(folder, parts, shots):
    for n in parts:
        for k in range(shots):
            save(folder / f"{n}_{k}.png", shot(part(n), 100 * n + k))


def originals(dataset, split, label=0):
    return [row.original for row in dataset.select("nut", split) if row.label == label]


def parts_in(dataset, split):
    return {name.split("/")[-1].split("_")[0] for name in originals(dataset, split)}


@pytest.mark.parametrize(("parts", "shots"), [(1, 1), (1, 6), (2, 1), (12, 1), (6, 5), (2, 20)])
def test_shots_share_a_scene_and_parts_in_one_fixture_do_not(parts, shots):
    images = [shot(part(n), 100 * n + k) for k in range(shots) for n in range(parts)]
    assert scenes_of(images) == list(range(parts)) * shots


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(70, 100), st.integers(96, 300))
def test_a_photo_saved_again_is_a_repeat(seed, quality, size):
    resized = cv2.resize(part(seed), (size, size), interpolation=cv2.INTER_AREA)
    saved = cv2.imencode(".jpg", resized, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    photos = [cv2.imdecode(saved, cv2.IMREAD_COLOR), part(seed + 2)]
    seen = [Thumbnail.of(part(seed + 1)), Thumbnail.of(part(seed))]
    assert find_repeats([Thumbnail.of(image) for image in photos], seen) == [1, None]


@pytest.mark.parametrize("size", [32, 48, 64, 96])
@pytest.mark.parametrize("staging", [*SAMPLE_PARTS.values(), Staging(pattern="holes")])
def test_rendered_parts_are_all_distinct(staging, size):
    rng = np.random.default_rng(0)
    assert scenes_of(render(staging, size, rng)[0] for _ in range(40)) == list(range(40))


@pytest.mark.parametrize("flaw", [{}, {"colour": (110, 185, 120), "side": 8}])
def test_a_small_mark_or_a_stain_makes_another_scene(flaw):
    assert scenes_of([part(0), flawed(part(0), **flaw), shot(part(0), 0)]) == [0, 1, 0]


def test_a_slow_drift_does_not_chain_into_one_scene():
    corners = [part(n).astype(float) for n in range(4)]
    steps = np.linspace(0, 1, 12, endpoint=False)
    drift = [(a + (b - a) * step).astype(np.uint8) for a, b in pairwise(corners) for step in steps]
    assert is_same_scene(Thumbnail.of(drift[0]), Thumbnail.of(drift[1]))
    scenes = scenes_of(drift)
    assert len({scenes[0], scenes[18], scenes[-1]}) == 3


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 30, 3), (64, 64), (200, 200, 3)])
def test_blank_and_thin_photos_match_only_their_copies(shape):
    assert scenes_of(np.full(shape, level, np.uint8) for level in (0, 255, 90, 0)) == [0, 1, 2, 0]


def test_the_split_takes_whole_scenes(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    save_shots(tmp_path / "nut/good", range(10), shots=3)
    save(tmp_path / "nut/bad/0.png", flawed(part(0)))
    dataset = quick_generate(tmp_path / "nut", tmp_path, RECIPE)
    assert len(originals(dataset, "test")) == 6
    assert len(parts_in(dataset, "test")) == 2
    assert not parts_in(dataset, "test") & parts_in(dataset, "train")
    for row in dataset.select("nut", "train"):
        assert row.scene == row.file_name.rpartition("_")[0] + "_0.png"
    assert "30 good photos show 10 scenes" in caplog.text
    again = quick_generate(tmp_path / "nut", tmp_path / "again", RECIPE, workers=2)
    assert contents(again.root) == contents(dataset.root)


@pytest.fixture
def unsplit(tmp_path):
    for n in range(10):
        save(tmp_path / f"nut/good/{n}.png", photo(n))
        save(tmp_path / f"outlines/{n}.png", np.pad(np.full((32, 32), 255, np.uint8), 16))
    save(tmp_path / "nut/bad/dent.png", photo(10))
    return tmp_path / "nut"


def test_distinct_photos_are_split_by_the_seed_alone(unsplit, tmp_path):
    chosen = sorted(np.random.default_rng(3).permutation(10)[:2])
    dataset = quick_generate(unsplit, tmp_path, seed=3)
    assert originals(dataset, "test") == [f"good/{n}.png" for n in chosen]


def test_nothing_is_set_aside_without_a_test(unsplit, tmp_path):
    assert len(originals(quick_generate(unsplit, tmp_path, "include_test: false"), "train")) == 10


def test_an_object_mask_does_not_become_a_defect_mask(unsplit, tmp_path):
    dataset = quick_generate(unsplit, tmp_path, "mask: {method: folder, folder: outlines}")
    assert [row.mask_file_name for row in dataset.select("nut", "test")] == [None] * 3


def test_init_counts_the_photos_that_will_be_set_aside(unsplit, tmp_path):
    (found,) = starter.init(unsplit, tmp_path / "first.yaml")
    assert (found.good, found.test_good, found.test_defective) == (8, 2, 1)


def test_init_names_photos_on_another_drive_in_full(unsplit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os.path, "relpath", lambda *_: ntpath.relpath("D:/nut", "C:/recipes"))
    starter.init("nut", "first.yaml")
    monkeypatch.undo()
    recipe = yaml.safe_load((tmp_path / "first.yaml").read_text())
    assert recipe["source"] == unsplit.resolve().as_posix()


def test_a_repeated_good_test_photo_is_left_out_and_a_flawed_one_is_kept(tmp_path, caplog):
    save_shots(tmp_path / "nut/train/good", range(4), shots=1)
    save(tmp_path / "nut/test/good/again.jpg", shot(part(2), 7), quality=90)
    save(tmp_path / "nut/test/good/new.png", part(9))
    speck = shot(part(1), 100)
    speck[60, 60, 0] += 1
    save(tmp_path / "nut/test/speck/0.png", speck)
    dataset = quick_generate(tmp_path / "nut", tmp_path, "size: 96")
    assert originals(dataset, "test") == ["test/good/new.png"]
    assert originals(dataset, "test", label=1) == ["test/speck/0.png"]
    repeats = dataset.manifest.categories["nut"].repeated_tests
    assert repeats == {"test/good/again.jpg": "train/good/2_0.png"}
    assert "again.jpg repeats the training photo train/good/2_0.png" in caplog.text


def test_scenes_are_split_when_every_good_test_photo_is_a_repeat(tmp_path):
    save_shots(tmp_path / "nut/train/good", range(5), shots=2)
    save(tmp_path / "nut/test/good/again.png", part(0))
    save(tmp_path / "nut/test/bad/0.png", flawed(part(7)))
    dataset = quick_generate(tmp_path / "nut", tmp_path, RECIPE)
    assert len(parts_in(dataset, "test")) == 1
    assert parts_in(dataset, "test") == set("01234") - parts_in(dataset, "train")


def test_shots_of_a_single_part_cannot_be_split(tmp_path):
    save_shots(tmp_path / "nut/good", [0], shots=5)
    save(tmp_path / "nut/bad/0.png", flawed(part(1)))
    with pytest.raises(DefectsmithError, match=r"only 1 scene.*other good parts"):
        quick_generate(tmp_path / "nut", tmp_path, RECIPE)


def test_roboflow_copies_share_a_scene_by_name(tmp_path):
    for n, (name, image) in enumerate([("a", part(0)), ("a", part(0)[::-1]), ("b", part(1))]):
        save(tmp_path / f"nut/{name}_jpg.rf.{n:032x}.jpg", image)
    rows = quick_generate(tmp_path / "nut", tmp_path).select("nut", "train")
    assert [row.scene for row in rows] == [rows[n].file_name for n in (0, 0, 2)]


@pytest.mark.parametrize("size", [64, 72, 96])
def test_no_rendered_part_is_taken_for_another_at_any_working_size(size, parts, tmp_path):
    dataset = quick_generate(parts / "rendered_gear", tmp_path, f"size: {size}")
    assert dataset.manifest.categories["rendered_gear"].repeated_tests == {}
    assert len({row.scene for row in dataset.select("rendered_gear", "train")}) == 40
