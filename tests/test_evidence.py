"""`patch`'s terms one by one, and the choice among their mixes."""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.covariance import EmpiricalCovariance

import synth_eval
from synth_eval.calibration.choice import choose, mixes_for, sized_for
from synth_eval.densities.kinds import KindGaussians
from synth_eval.methods.filters import Filters
from synth_eval.methods.place import Place
from synth_eval.models import views
from synth_eval.settings import PatchSettings, settings_for
from synth_eval.training.replay import replayed

from .helpers import light_patch, quick_generate, save


def weave(seed, size=96):
    rng = np.random.default_rng(seed)
    threads = 12 * np.sin(2.1 * np.arange(size) + rng.uniform(0, 6))
    return (120 + threads + threads[:, None] + rng.normal(0, 6, (size, size))).astype(np.uint8)


def spotted(image, centre=(40, 56)):
    return cv2.circle(image, centre, 2, 40, cv2.FILLED)


def as_batch(image):
    return torch.from_numpy(image).float().expand(1, 3, -1, -1)


@given(st.integers(0, 999), st.integers(1, 13))
def test_each_kind_of_surface_gets_its_own_gaussian_wherever_it_lies(seed, rows):
    rng = torch.Generator().manual_seed(seed)
    kinds = torch.randint(3, (30, 1, rows, 7), generator=rng)
    features = 50 * kinds + (1 + kinds) * torch.randn(30, 4, rows, 7, generator=rng)
    density = KindGaussians(4, 4, pooling=0, floor=1e-9)
    density.centres.copy_(50 * torch.tensor([0, 1, 2, 9])[:, None])  # no cell is of the last kind
    moments, left_out = density.no_moments(), density.no_moments()
    for batch in features.split(11):
        density.gather(moments, batch)
    density.gather(left_out, features[:2])
    density.finish(left_out.take_from(moments))
    cells, distances = features.permute(0, 2, 3, 1).double(), density.distances(features)[:, 0]
    for kind in range(3):
        own = kinds[:, 0] == kind
        kept = cells[2:][own[2:]]
        squared = EmpiricalCovariance().fit(kept).mahalanobis(cells[own]) * (1 - 1 / len(kept))
        np.testing.assert_allclose(distances[own], squared**0.5, rtol=1e-2)


@given(st.integers(0, 999), st.floats(0.6, 1.4))
def test_the_filters_find_a_small_spot_in_any_light(seed, gain):
    filters = Filters((12, 12))
    filters.fit([as_batch(weave(1000 + n)) for n in range(4)], by_place=False)
    clean, marked = (filters(gain * as_batch(own)) for own in (weave(seed), spotted(weave(seed))))
    for name in ("dark", "spots"):
        assert divmod(int(marked[name].argmax()), 12) == (7, 5)
        assert marked[name].max() > clean[name].max() + 0.5


@pytest.fixture
def roaming():
    """The place of a part that may lie anywhere, and the part at one such spot."""
    masks = torch.zeros(25, 1, 320, 320)
    for number, mask in enumerate(masks):
        top, left = (60 * n for n in divmod(number, 5))
        mask[:, top : top + 80, left : left + 80] = 1
    place, parts = Place((40, 40), PatchSettings()), masks[..., ::8, ::8]
    place.fit([masks])
    place.calibrate(parts)
    return place, parts[:1].clone()


def test_a_speck_is_far_from_a_roaming_part_even_if_the_head_takes_it_for_one(roaming):
    place, part = roaming
    part[..., 30:32, 30:32] = 1
    far = place.is_far(part)[0, 0]
    assert far[:13, :13].max() == 0
    assert far[20:].min() == 1
    assert place.missing(part) == 0


def test_a_roaming_part_is_missed_when_it_is_gone(roaming):
    place, part = roaming
    assert place.missing(part * 0) == pytest.approx(1)
    assert place.is_far(part * 0).max() == 0


@pytest.mark.parametrize(("rows", "found"), [(32, 0), (64, 1)])
def test_a_poor_head_or_a_full_frame_hides_nothing(rows, found):
    place, masks = Place((8, 8), PatchSettings()), torch.zeros(3, 1, 64, 64)
    masks[:, :, :rows] = 1
    place.fit([masks])
    place.calibrate(torch.full((3, 1, 8, 8), float(found)))
    nothing = torch.zeros(1, 1, 8, 8)
    assert place.is_far(nothing).max() == place.missing(nothing).max() == 0


@pytest.mark.parametrize(
    ("aurocs", "chosen"),
    [
        ({"surface": 1, "even surface": 0.98, "spots alone": 0.95}, "even surface"),
        ({"surface": 0.9, "even surface": 0.95, "spots alone": 0.4}, "surface"),
        ({"large frame": 0.8, "small marks": 0.9}, "small marks"),
        ({"large frame": 0.8, "small marks": 0.81}, "large frame"),
    ],
)
def test_the_choice_needs_clear_evidence(aurocs, chosen):
    size = (320, 320) if "surface" in aurocs else (999, 999)
    mixes = mixes_for("spots alone" in aurocs, size, scenes=50)
    assert [mix.name for mix in mixes] == list(aurocs)
    assert choose(aurocs) == chosen


def test_an_even_surface_finds_spots_and_still_rejects_a_blank_frame(run, tmp_path):
    for seed in range(10):
        save(tmp_path / f"cloth/{seed}.png", weave(seed))
    extra = "size: 96\nmask: {method: full}"
    dataset = quick_generate(tmp_path / "cloth", tmp_path, extra, count=300)
    summary = run(dataset.root, method="patch", steps=0, categories=[])
    (result,) = summary.run.results
    assert result.settings.mix.name == "even surface", result.mix_aurocs
    assert "even surface" in (summary.folder / "report.html").read_text()
    photos = [spotted(weave(77)), np.full((96, 96), 120, np.uint8)]
    for path in (
        (saved := summary.folder / result.model),
        synth_eval.export(saved, tmp_path / "m.onnx"),
    ):
        assert [own.verdict for own in synth_eval.predict(path, photos)] == ["defective"] * 2


@pytest.mark.parametrize("method", ["patch", "classifier", "segmenter"])
@light_patch()
def test_methods_learn_from_windows_of_large_frames(method, run, tmp_path, monkeypatch):
    monkeypatch.setattr(views, "MOST_PIXELS", 1)  # one view of each, to be quick
    for seed in range(4):
        save(tmp_path / f"cloth/{seed}.png", weave(seed, 1000))
    mask = spotted(np.zeros((1000, 1000), np.uint8), (990, 500))
    save(tmp_path / "scrap/hole.png", np.where(mask, 0, weave(9, 1000)))
    save(tmp_path / "scrap/hole_mask.png", 255 * (mask > 0).astype(np.uint8))
    extra = "size: native\nsmallest_defect: 12\nmask: {method: full}\nexamples: scrap"
    dataset = quick_generate(tmp_path / "cloth", tmp_path, extra, count=20)
    summary = run(dataset.root, method=method, steps=2, categories=[])
    model = synth_eval.load_model(summary.folder / summary.run.results[0].model)
    assert model.info.shape == (667, 667)
    if method == "patch":
        assert summary.run.results[0].synthetic_auroc is not None
        assert list(model.detector.densities()) == ["kinds"]


def test_replayed_items_keep_their_places_and_their_partners():
    draws = iter(range(100))

    def draw():
        items = (10 * next(draws) + torch.arange(4.0)).view(4, 1, 1, 1)
        return [items, -items]

    batches = replayed(draw, 3, torch.Generator().manual_seed(0))
    for _ in range(30):
        items, partners = next(batches)
        assert (items.flatten() % 10).tolist() == [0, 1, 2, 3]
        assert torch.equal(partners, -items)
    assert next(draws) == 10


def test_large_frames_get_fuller_heads_but_keep_a_schedule_that_was_asked_for():
    usual, large = settings_for("patch"), (2000, 2600)
    assert sized_for(usual, (320, 320)) == usual
    assert sized_for(usual, large).steps > usual.steps
    asked = sized_for(settings_for("patch", usual.steps), large)
    assert asked.steps == usual.steps and asked.head_width > usual.head_width
