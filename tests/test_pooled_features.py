"""What `pretrained` and `classifier` describe of a whole frame."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import normalize

from synth_eval.methods import build_detector
from synth_eval.settings import PretrainedSettings


@pytest.fixture(scope="module")
def detector():
    return build_detector(PretrainedSettings(), "resnet18", None, (64, 64))


@given(st.integers(1, 9), st.integers(1, 9), st.sampled_from([-0.3, 0]), st.integers(0, 99))
def test_the_gaussians_see_each_stages_means_and_peaks(detector, rows, columns, lowest, seed):
    """EfficientNet's features go below zero, and any network has some that never fire."""
    rng = torch.Generator().manual_seed(seed)
    finer, last = (
        torch.randn(2, *shape, generator=rng).clamp(min=lowest)
        for shape in ((256, rows, columns), (512, (rows + 1) // 2, (columns + 1) // 2))
    )
    finer[:, 0] = last[:, 0] = 0
    features = detector.features([finer, last])

    def check(seen, expected):
        torch.testing.assert_close(2**0.5 * seen, normalize(expected), atol=1e-5, rtol=1e-4)

    means, peaks = detector.density.points(features)[0].chunk(2, dim=1)
    check(means, last.mean((2, 3)))
    check(peaks, last.amax((2, 3)))
    means, peaks = detector.finer.points(features)[0].chunk(2, dim=1)
    check(peaks, finer.amax((2, 3)))
    if rows % 2 == columns % 2 == 0:  # an odd grid's last row or column counts double
        check(means, finer.mean((2, 3)))


def test_the_score_is_the_geometric_mean_of_the_two_distances(detector):
    evidence = {"density": torch.tensor([[[[60.0, -10]]]]), "finer": torch.tensor([[[[3.0, 5]]]])}
    assert detector.score_of(evidence).item() == pytest.approx((25 * 4) ** 0.5)
