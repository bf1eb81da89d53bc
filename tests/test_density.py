import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.covariance import EmpiricalCovariance, LedoitWolf
from torch.nn import functional

from synth_eval.densities.moments import Moments
from synth_eval.densities.pooled import PooledGaussian
from synth_eval.densities.regional import RegionGaussians
from synth_eval.tensors.grids import enlarge


def points(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def moments_of(density, *batches):
    moments = density.no_moments()
    for batch in batches:
        moments.add(density.points(batch))
    return moments


def fitted(density, *batches):
    density.finish(moments_of(density, *batches))
    return density


@given(st.integers(1, 20), st.integers(1, 20), st.integers(1, 20))
def test_moments_add_merge_and_take_away(first, second, third):
    a, b, c = (50 + points(2, first + second + third, 3)).split([first, second, third], dim=1)
    total, other, rest = (Moments.empty(2, 3, torch.device("cpu")) for _ in range(3))
    total.add(a)
    other.add(b)
    other.add(c)
    total.merge(other)
    rest.add(b)
    rest.take_from(total)
    kept = torch.cat([a, c], 1)
    offsets = kept - kept.mean(1, keepdim=True)
    assert rest.count.flatten().tolist() == [first + third] * 2
    torch.testing.assert_close(rest.mean, kept.mean(1, keepdim=True), atol=1e-3, rtol=0)
    torch.testing.assert_close(rest.scatter, offsets.mT @ offsets, atol=5e-3, rtol=0)


def test_pooled_distances_match_scikit_learns_ledoit_wolf():
    mixing = points(64, 64, seed=1)
    good, new = (functional.normalize(9 + points(n, 64, seed=n) @ mixing) for n in (40, 9))
    gaussian = fitted(PooledGaussian(64), *good[..., None, None].split(7))
    expected = LedoitWolf().fit(good.double().numpy()).mahalanobis(new.numpy()) ** 0.5
    np.testing.assert_allclose(gaussian.distances(new[..., None, None]).ravel(), expected, 1e-4)


@pytest.mark.parametrize("block", [1, 2])
def test_streamed_regions_match_scikit_learn(block):
    good, new = 300 + points(50, 5, 4, 6), 300 + points(3, 5, 4, 6, seed=1)
    gaussians = fitted(RegionGaussians((4, 6), 5, block), *good.split(7))
    region = good[:, :, 2 : 2 + block, 4 : 4 + block].movedim(1, -1).reshape(-1, 5).double().numpy()
    squared = EmpiricalCovariance().fit(region).mahalanobis(new[:, :, 2, 4].numpy())
    expected = np.sqrt(squared * (len(region) - 1) / len(region))
    np.testing.assert_allclose(gaussians.distances(new)[:, 0, 2, 4], expected, rtol=1e-3)


def test_a_grid_that_blocks_do_not_divide_keeps_its_places():
    gaussians = fitted(RegionGaussians((5, 7), 3, block=4), points(30, 3, 5, 7))
    odd = torch.zeros(1, 3, 5, 7)
    odd[..., 4, 5] = 9
    assert gaussians.distances(odd).argmax() == 4 * 7 + 5


@given(st.integers(0, 999), st.floats(0.05, 2))
def test_widening_draws_its_points_in_and_pushes_none_away(seed, weight):
    gaussians = fitted(RegionGaussians((2, 2), 6, block=2), points(30, 6, 2, 2))
    taught, others = 20 + points(3, 6, 2, 2, seed=seed), 3 * points(50, 6, 2, 2, seed=1)
    before = gaussians.distances(taught), gaussians.distances(others)
    gaussians.widen(moments_of(gaussians, taught), weight)
    assert (gaussians.distances(taught) < before[0] / 4).all()
    assert (gaussians.distances(others) <= before[1] * 1.001).all()


def test_enlarged_maps_keep_cells_on_their_centres():
    grid = torch.zeros(1, 1, 4, 5)
    grid[..., 2, 3] = 1
    assert divmod(int(enlarge(grid, 8, (30, 37)).argmax()), 37) == (16, 24)
