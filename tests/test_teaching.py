import cv2
import numpy as np
import pytest

from synth import DefectsmithError
from synth.plumbing.images import read_image
from synth.rendered import SAMPLE_PARTS, render
from synth_eval import export, load_model, predict, teach


@pytest.fixture(scope="module")
def marked():
    """Good gears with a new blue stamp, which turns up in a different place on each."""
    rng, frames = np.random.default_rng(7), []
    for turn in rng.uniform(0, 2 * np.pi, 15):
        centre = 48 + round(18 * np.cos(turn)), 48 + round(18 * np.sin(turn))
        image, _ = render(SAMPLE_PARTS["rendered_gear"], 96, rng)
        frames.append(cv2.circle(image, centre, 4, (30, 60, 230), -1))
    return frames


def rejected(model, photos):
    return np.mean([p.verdict == "defective" for p in predict(model, photos)])


def test_five_photos_teach_a_mark_and_defects_are_still_caught(
    patch_model, marked, parts, tmp_path
):
    defects = [parts / "rendered_gear/test" / name for name in ("scratch", "spot")]
    before, new = patch_model.read_bytes(), tmp_path / "new.safetensors"
    teach(patch_model, new, good=marked[:5])
    assert patch_model.read_bytes() == before
    assert rejected(patch_model, marked[5:]) == 1 and rejected(new, marked[5:]) <= 0.2
    assert rejected(new, defects) == rejected(patch_model, defects) > 0.5

    scores = [
        [p.score for p in predict(m, marked)] for m in (new, export(new, tmp_path / "m.onnx"))
    ]
    assert scores[1] == pytest.approx(scores[0], abs=2e-3)
    assert teach(new, tmp_path / "newer.safetensors", good=marked[5]).info.taught_photos == 6


def test_teaching_lowers_its_photos_scores_and_raises_none(model_path, marked, parts, tmp_path):
    photos = [*marked[:2], *map(read_image, sorted(parts.glob("rendered_gear/test/*/*")))]
    taught = teach(model_path, tmp_path / "new.safetensors", good=marked[:2])
    old, new = (np.array([p.score for p in predict(m, photos)]) for m in (model_path, taught))
    assert (new <= old + 2e-3).all()
    assert (new[:2] < old[:2] - 1).all()


def test_a_new_rate_moves_only_the_threshold(patch_model, marked, tmp_path):
    old = load_model(patch_model)
    teach(patch_model, tmp_path / "new.safetensors", false_reject=0.25)
    new = load_model(tmp_path / "new.safetensors")
    assert sum(score >= new.info.threshold for score in old.info.held_out_scores) == 10
    assert new.info.false_reject == 0.25
    assert predict(new, marked[0])[0].score == predict(old, marked[0])[0].score


def test_teaching_refuses_what_it_cannot_do_and_replaces_nothing(patch_model, tmp_path):
    (tmp_path / "taken.safetensors").write_text("in use")
    for out, options, message in (
        (tmp_path / "new.safetensors", {}, "nothing to teach"),
        (tmp_path / "new.safetensors", {"false_reject": 0.001}, "needs 999 good photos"),
        (tmp_path / "new.safetensors", {"good": tmp_path}, "no images"),
        (tmp_path / "taken.safetensors", {"false_reject": 0.1}, "--overwrite"),
        (patch_model, {"false_reject": 0.1, "overwrite": True}, "another --out"),
    ):
        with pytest.raises(DefectsmithError, match=message):
            teach(patch_model, out, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["in use"]
