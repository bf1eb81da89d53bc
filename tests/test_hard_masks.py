"""Parts that run through the frame, and scenes in which only the whole frame is safe."""

import logging
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synth.foreground.automatic import WholeFrame, learn_segmenter
from synth.plumbing.images import resize, resize_mask
from synth.rendered import Staging, render

from .helpers import quick_generate, save
from .test_masks import iou, scenes

PLANK = Staging("strip", part=(205, 175, 120), backdrop=(18, 22, 22), radius=0.45, grain=0.12)
TAPE = Staging("strip", part=(50, 50, 52), backdrop=(240, 240, 240), radius=0.33, grain=0.25)
BELT = replace(PLANK, pattern="speckle", backdrop=(90, 88, 80), radius=0.38)
RUNNING = {
    "plank": PLANK,
    "slivers": replace(PLANK, radius=0.47, angle=90),
    "ends": replace(PLANK, ends=0.4),
    "diagonal": replace(PLANK, angle=45, radius=0.4),
    "one side": replace(PLANK, centres=((0.7, 0.5),), radius=0.55),
    "plain on one side": replace(TAPE, centres=((0.5, 0.2),), radius=0.5, angle=90, grain=0),
    "tape": TAPE,
    "cable": replace(TAPE, radius=0.03, shadow=0.3, angle=90),
    "wire": replace(PLANK, radius=0.012, angle=40),
    "pale on pale": replace(TAPE, part=(232, 230, 226), backdrop=(212, 212, 212), grain=0),
    "graded": replace(TAPE, grade=0.45, part=(110, 110, 115), grain=0.05),
    "vignette": replace(TAPE, vignette=0.4, radius=0.15),
    "glare": replace(PLANK, glare=100, radius=0.2),
    "belt": BELT,
    "cable on checks": replace(PLANK, pattern="checks", backdrop=(90, 110, 150), radius=0.08),
}
DOUBTFUL = {
    "two cables": replace(TAPE, radius=0.05, centres=((0.3, 0.5), (0.7, 0.5))),
    "plank on holes": replace(PLANK, pattern="holes", backdrop=(90, 110, 150), radius=0.35),
    "plainer than its one side": replace(BELT, centres=((0.7, 0.5),), radius=0.4, grain=0),
    "smaller than its one side": replace(PLANK, centres=((1, 0.5),), radius=0.3),
    "wider than the frame": replace(PLANK, radius=1),
}


def assert_nothing_is_hidden(images, truths):
    segmenter = learn_segmenter(images)
    for image, truth in zip(images, truths, strict=True):
        assert segmenter(image)[truth].mean() > 0.95


@pytest.mark.parametrize("name", RUNNING)
def test_running_parts_match_rendered_outlines(name):
    images, truths = scenes(RUNNING[name], 6)
    assert min(map(iou, map(learn_segmenter(images), images), truths)) > 0.93


@pytest.mark.parametrize("name", DOUBTFUL)
def test_doubtful_scenes_hide_nothing(name):
    assert_nothing_is_hidden(*scenes(DOUBTFUL[name], 6))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sampled_from([PLANK, TAPE, BELT]), st.integers(0, 179), st.integers(3, 70))
def test_no_strip_is_hidden_at_any_angle_or_width(staging, angle, radius):
    assert_nothing_is_hidden(*scenes(replace(staging, angle=angle, radius=radius / 100), 4))


def test_a_photo_without_backdrop_gets_the_whole_frame():
    (image,), _ = scenes(DOUBTFUL["wider than the frame"], 1)
    assert learn_segmenter(photos_of(PLANK))(image).all()


@pytest.mark.parametrize(("rows", "columns"), [(2, 3), (6, 8)])
def test_a_tray_gets_all_its_parts_or_the_whole_frame(rows, columns):
    rng, images, truths = np.random.default_rng(0), [], []
    for _ in range(3):
        tiles = [[render(Staging(), 96, rng) for _ in range(columns)] for _ in range(rows)]
        image, truth = (np.vstack([np.hstack([t[n] for t in r]) for r in tiles]) for n in (0, 1))
        images.append(resize(image, (222, 296)))
        truths.append(resize_mask(truth, (222, 296)))
    assert_nothing_is_hidden(images, truths)


def test_a_mark_on_a_busy_surface_is_not_the_part():
    images = photos_of(Staging(radius=0.06, pattern="speckle"))
    for image in images:
        image[:, 3::32] = 0
    assert isinstance(learn_segmenter(images), WholeFrame)


def test_masks_of_wildly_different_areas_give_way_to_the_whole_frame(tmp_path, caplog):
    for n, radius in enumerate((0.1, 0.12, 0.15, 0.3, 0.35, 0.4)):
        save(tmp_path / "gear" / f"{n}.png", photos_of(Staging(radius=radius), 1)[0])
    with caplog.at_level(logging.INFO):
        dataset = quick_generate(tmp_path / "gear", tmp_path, "mask: {method: auto}")
    assert "differ widely in area; using the whole frame" in caplog.text
    assert dataset.manifest.categories["gear"].whole_frame
    assert all(dataset.mask(row.object_mask).all() for row in dataset.select("gear", "train"))


def photos_of(staging, count=4):
    return next(scenes(staging, count))
