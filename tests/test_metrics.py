import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from synth_eval.results.metrics import (
    PixelMetrics,
    auroc,
    caught_at,
    interval,
    resample_images,
    resampled_auroc,
)


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 5))))
def test_auroc_matches_scikit_learn_with_ties(pairs):
    labels, scores = np.array([(0, 2), (1, 3), *pairs]).T
    assert auroc(labels, scores) == pytest.approx(roc_auc_score(labels, scores))


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 30))), st.sampled_from([0.05, 0.3]))
def test_defects_caught_at_a_rate_lie_on_the_roc_curve(pairs, rate):
    labels, scores = np.array([(0, 2), (1, 3), *pairs]).T
    rejected, caught, _ = roc_curve(labels, scores, drop_intermediate=False)
    assert caught_at(labels, scores, rate) == pytest.approx(caught[rejected <= rate].max())


@pytest.mark.parametrize("left", [0, 22])
def test_what_is_cropped_away_counts_as_the_lowest_score(left):
    values, mask = np.random.default_rng(0).random((40, 80)), np.zeros((40, 80), bool)
    mask[10:20, 20:30] = True
    values[mask] += 0.5
    values[:, :left] = values[:, 50:] = -1e9
    whole, cropped, kept = PixelMetrics(0, 1), PixelMetrics(0, 1), np.s_[:, left:50]
    whole.add(values, mask)
    cropped.add(values[kept], mask[kept], (50 - left) / 80, mask[kept].sum() / mask.sum())
    for metric in (PixelMetrics.auroc, PixelMetrics.average_precision, PixelMetrics.aupro):
        assert metric(cropped) == pytest.approx(metric(whole))


def test_auroc_needs_both_classes():
    assert auroc(np.zeros(3), np.arange(3)) is None
    assert auroc(np.array([]), np.array([])) is None


def test_the_interval_covers_the_true_value_about_as_often_as_it_says():
    rng, labels, covered = np.random.default_rng(0), np.repeat([0, 1], 60), 0
    counts = resample_images(labels, rng)
    for _ in range(200):
        low, high = interval(resampled_auroc(labels, rng.normal(labels)[None], counts, rng))
        covered += low < 0.7602 < high  # two unit normals one apart
    assert 180 <= covered < 200


def test_seeds_that_disagree_widen_the_interval():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 200)
    counts, strong, weak = resample_images(labels, rng), rng.normal(3 * labels), rng.normal(labels)
    agree, disagree = (
        np.ptp(interval(resampled_auroc(labels, np.stack(seeds), counts, rng)))
        for seeds in ([weak, weak], [weak, strong])
    )
    assert disagree > 2 * agree


def plain_aupro(maps, masks):
    """Straight from the definition, one threshold at a time."""
    regions = []
    for values, mask in zip(maps, masks, strict=True):
        labels, count = ndimage.label(mask, np.ones((3, 3)))
        regions += [values[labels == n + 1] for n in range(count)]
    rates = np.linspace(0, 0.3, 600)
    cuts = np.quantile(maps[~masks], 1 - rates)
    return np.trapezoid([np.mean([(r > cut).mean() for r in regions]) for cut in cuts], rates) / 0.3


@pytest.mark.parametrize("seed", range(3))
def test_pixel_metrics_match_independent_implementations(seed):
    rng = np.random.default_rng(seed)
    masks = ndimage.gaussian_filter(rng.normal(size=(6, 48, 48)), (0, 2, 2)) > 0.2
    maps = np.exp(rng.normal(masks * rng.uniform(0, 3, (6, 1, 1))))  # far past the given range
    metrics = PixelMetrics(0, 3)
    for values, mask in zip(maps, masks, strict=True):
        metrics.add(values, mask)
    assert metrics.auroc() == pytest.approx(roc_auc_score(masks.ravel(), maps.ravel()), abs=1e-4)
    precision = average_precision_score(masks.ravel(), maps.ravel())
    assert metrics.average_precision() == pytest.approx(precision, abs=1e-3)
    assert metrics.aupro() == pytest.approx(plain_aupro(maps, masks), abs=1e-3)
