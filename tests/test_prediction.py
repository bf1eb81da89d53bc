"""Verdicts, regions and pictures, and the folder that they go to."""

import csv
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import synth_eval
from synth import DefectsmithError
from synth.dataset.schema import Crop
from synth.plumbing.images import read_image, resize
from synth_eval.inspection.anomaly_map import AnomalyMap
from synth_eval.inspection.regions import find_regions

from .helpers import contents, quick_generate, save


@pytest.fixture
def spotted(parts):
    """A large photo of a gear with a black spot at x 250, y 200."""
    image = resize(read_image(parts / "rendered_gear/test/good/000.png"), (400, 400))
    return cv2.circle(image, (250, 200), 14, (0, 0, 0), -1)


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_a_score_is_the_same_in_the_run_in_a_batch_and_alone(
    model_path, summary, parts, monkeypatch
):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    model = synth_eval.load_model(model_path, "cpu")
    together = synth_eval.predict(model, parts / "rendered_gear/test")
    alone = [synth_eval.predict(model, prediction.file)[0] for prediction in together[:3]]
    tested = next(e for e in summary.entries if e.method == model.info.method).details[0].test
    scores = [prediction.score for prediction in together]
    assert scores == pytest.approx([image.score for image in tested], abs=1e-3)
    assert scores[:3] == pytest.approx([prediction.score for prediction in alone], abs=1e-3)


def test_a_defect_is_placed_in_the_photos_own_pixels(patch_model, spotted, tmp_path):
    photo = save(tmp_path / "a.png", spotted)
    (prediction,) = synth_eval.predict(patch_model, photo, tmp_path / "out")
    region, row = prediction.regions[0], rows_of(tmp_path / "out/regions.csv")[0]
    assert prediction.verdict == "defective"
    assert prediction.map.shape == (400, 400)
    assert np.unravel_index(prediction.map.argmax(), (400, 400)) == pytest.approx(
        (200, 250), abs=35
    )
    assert region.x < 250 < region.x + region.width < region.x + 300
    assert region.y < 200 < region.y + region.height < region.y + 300
    assert list(row) == ["file", "x", "y", "width", "height", "area", "score"]
    assert (row["file"], int(row["x"]), int(row["area"])) == (str(photo), region.x, region.area)

    picture = read_image(tmp_path / "out/heat_maps/a.png.heat.jpg")
    (x, y), banner = region.outline[0], picture[1, 1]
    assert picture.shape == spotted.shape
    assert picture[200, 250, 0] > 60 > picture[200, 250, 2]  # red
    assert picture[y, x].min() > 180 and banner[0] > 3 * int(banner[1])


def test_frames_score_as_their_files_do(patch_model, spotted, tmp_path):
    model, grey, before = synth_eval.load_model(patch_model), spotted[..., 1], spotted.copy()
    files = [save(tmp_path / "a.png", spotted), save(tmp_path / "b.png", grey)]
    expected = [prediction.score for prediction in synth_eval.predict(model, files)]
    frames = synth_eval.predict(model, [spotted, grey], tmp_path / "out")
    assert [prediction.score for prediction in frames] == expected
    assert [prediction.file for prediction in frames] == ["frame 0", "frame 1"]
    assert np.array_equal(spotted, before)
    for alone in (spotted, spotted[None], spotted[..., ::-1].copy()[..., ::-1]):
        assert [p.score for p in synth_eval.predict(model, alone)] == pytest.approx(
            expected[:1], abs=1e-3
        )


@pytest.mark.parametrize(
    "frame",
    [
        np.zeros((96, 96, 3)),
        np.zeros((3, 96, 96), "B"),
        np.zeros(9, "B"),
        np.zeros((0, 0), "B"),
        None,
    ],
)
def test_arrays_that_are_not_frames_are_refused(frame, patch_model):
    with pytest.raises(DefectsmithError, match="frame 0"):
        synth_eval.predict(patch_model, [frame])


def test_a_mask_is_never_scored(patch_model, spotted, tmp_path):
    files = [save(tmp_path / "a.png", spotted), save(tmp_path / "a_mask.png", spotted[..., 0] < 5)]
    for inputs in (files, tmp_path):
        assert [p.file for p in synth_eval.predict(patch_model, inputs)] == [str(files[0])]


def test_a_photo_of_other_proportions_is_refused(patch_model, spotted):
    assert synth_eval.predict(patch_model, spotted[:390])[0].verdict == "defective"
    with pytest.raises(DefectsmithError, match=r"proportions, 1\.33 to 1"):
        synth_eval.predict(patch_model, spotted[:300])


def test_a_threshold_replaces_the_models_own(patch_model, spotted):
    (prediction,) = synth_eval.predict(patch_model, spotted, threshold=1e6)
    assert (prediction.verdict, prediction.threshold, prediction.regions) == ("good", 1e6, ())
    with pytest.raises(DefectsmithError, match="not a number"):
        synth_eval.predict(patch_model, spotted, threshold=float("nan"))


@given(st.integers(0, 999), st.integers(16, 900), st.integers(16, 900), st.floats(-5, 5))
def test_any_map_has_regions_inside_its_photo_with_the_worst_first(seed, height, width, level):
    cells = np.random.default_rng(seed).normal(level, 1, (6, 8)).astype(np.float32)
    values = AnomalyMap(cells, 8, Crop.whole((48, 64))).at((48, 64))
    regions = find_regions(values, (0, 4), (height, width))
    assert regions[0].score == values.max()
    for r in regions:
        assert 0 <= r.x < r.x + r.width <= width and 0 <= r.y < r.y + r.height <= height
        assert 0 < r.area <= r.width * r.height


def test_a_weak_defect_beside_a_strong_one_gets_its_own_region():
    values = np.zeros((50, 100), np.float32)
    values[10:20, 10:30], values[30:35, 70:80], values[40:, :5] = 30, 3, 1.5
    boxes = [
        (r.x, r.y, r.width, r.height, r.area) for r in find_regions(values, (0, 4), (100, 200))
    ]
    assert boxes == [(20, 20, 40, 20, 800), (140, 60, 20, 10, 200)]


def test_a_second_batch_never_replaces_the_first_unasked(patch_model, spotted, tmp_path):
    out, (a, b) = tmp_path / "out", (save(tmp_path / f"{n}.png", spotted) for n in "ab")
    synth_eval.predict(patch_model, a, out)
    (out / "heat_maps/notes.txt").write_text("mine")
    before = contents(out)
    with pytest.raises(DefectsmithError, match="--overwrite"):
        synth_eval.predict(patch_model, b, out)
    assert contents(out) == before
    synth_eval.predict(patch_model, b, out, overwrite=True)
    pictures = {"heat_maps/b.png.heat.jpg", "heat_maps/notes.txt"}
    assert contents(out).keys() - {".lock", "camera.csv"} == {
        "predictions.csv",
        "regions.csv",
        *pictures,
    }


@pytest.mark.parametrize("fault", ["photo", "model"])
def test_a_failed_batch_keeps_the_last_one_but_not_as_current(
    fault, patch_model, spotted, tmp_path
):
    out, junk = tmp_path / "out", tmp_path / "junk.png"
    junk.write_text("junk")
    synth_eval.predict(patch_model, spotted, out)
    verdicts = (out / "predictions.csv").read_bytes()
    model, photos = (junk, spotted) if fault == "model" else (patch_model, [spotted] * 9 + [junk])
    with pytest.raises(DefectsmithError, match="junk"):
        synth_eval.predict(model, photos, out, overwrite=True)
    assert {path.name for path in out.iterdir()} - {".lock"} == {"replaced"}
    assert (out / "replaced/predictions.csv").read_bytes() == verdicts


def test_a_name_like_a_formula_stays_text(patch_model, parts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(parts / "rendered_gear/test/good/000.png", "=1+1.png")
    for _ in range(2):  # the second time, the first one's heat map lies among the photos
        synth_eval.predict(patch_model, ".", "out", overwrite=True)
    (row,) = rows_of(tmp_path / "out/predictions.csv")
    assert list(row) == ["file", "score", "threshold", "verdict"]
    assert row["file"] == "'=1+1.png"


def test_a_model_keeps_its_12_bit_range(parts, weights, tmp_path):
    for path in (parts / "rendered_gear/train/good").iterdir():
        save(tmp_path / "deep" / path.name, cv2.imread(path, 0).astype(np.uint16) * 16)
    dataset = quick_generate(tmp_path / "deep", tmp_path)
    options = synth_eval.Options("resnet18", weights)
    run = synth_eval.run(dataset.root, tmp_path / "run", methods=["pretrained"], options=options)
    model = synth_eval.load_model(run.folder / run.run.results[0].model)
    deep, converted = tmp_path / "deep/000.png", dataset.root / dataset.rows[0].file_name
    first, second = synth_eval.predict(model, [deep, converted])
    assert model.info.white_level == 4095
    assert first.score == pytest.approx(second.score, abs=1e-3)


def test_unreadable_photos_are_all_listed(patch_model, tmp_path):
    for name in ("a.png", "b.jpg"):
        (tmp_path / name).write_text("not an image")
    with pytest.raises(DefectsmithError, match=r"(?s)a\.png.*b\.jpg"):
        synth_eval.predict(patch_model, tmp_path, tmp_path / "out")
