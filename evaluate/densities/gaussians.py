"""What every density is: Gaussians side by side, and Mahalanobis distances from them."""

import torch
from torch import Tensor, nn

from synth.plumbing.errors import DefectsmithError

from .moments import Moments

AT_A_TIME = 4_000_000  # matrix entries, so that factorising needs little memory of its own


class Gaussians(nn.Module):
    mean: Tensor  # (G, 1, D)
    whitening: Tensor  # (G, D, D), upper triangular

    def __init__(
        self, count: int, dimensions: int, pooling: float = 0, floor: float = 0, ridge: float = 0
    ) -> None:
        super().__init__()
        self.pooling, self.floor, self.ridge = pooling, floor, ridge
        self.register_buffer("mean", torch.empty(count, 1, dimensions))
        self.register_buffer("whitening", torch.empty(count, dimensions, dimensions))

    def points(self, features: Tensor) -> Tensor:
        """(N, D, h, w) features to the (G, n, D) points that each Gaussian describes."""
        raise NotImplementedError

    def gather(self, moments: Moments, features: Tensor) -> None:
        moments.add(self.points(features))

    def offsets(self, features: Tensor) -> Tensor:
        """(N, h, w, D): each cell's features less the mean of its Gaussian."""
        raise NotImplementedError

    def distances(self, features: Tensor) -> Tensor:
        """(N, D, h, w) to (N, 1, h, w)."""
        raise NotImplementedError

    def regularise(self, covariance: Tensor, moments: Moments) -> None:
        """Make the covariances invertible, in place.

        Each gains `pooling` times their mean, and on its diagonal `floor` times the mean variance
        plus `ridge`.
        """
        shared = covariance.mean(0)
        covariance.add_(shared, alpha=self.pooling)
        covariance.diagonal(dim1=1, dim2=2).add_(self.floor * shared.diagonal().mean() + self.ridge)

    def no_moments(self) -> Moments:
        return Moments.empty(len(self.mean), self.mean.shape[2], self.mean.device)

    def finish(self, moments: Moments) -> None:
        """Become the density of these points."""
        self.mean.copy_(moments.mean)
        freedom = (moments.count - 1).clamp(min=1)
        covariance = torch.div(moments.scatter, freedom, out=self.whitening).mul_(moments.count > 1)
        self.regularise(covariance, moments)
        for some in self._in_chunks(covariance):
            some.copy_(_whitening(some))

    def widen(self, moments: Moments, weight: float) -> None:
        """Add these points' spread about the present mean. No distance can grow by it."""
        gaps = (moments.mean - self.mean) * (moments.count > 0)
        chunks = map(self._in_chunks, (self.whitening, moments.scatter, moments.count, gaps))
        for whitening, scatter, count, gap in zip(*chunks, strict=True):
            root = _inverse(whitening, upper=True)
            spread = torch.baddbmm(scatter / count.clamp(min=1), gap.mT, gap)
            whitening.copy_(_whitening(torch.baddbmm(spread, root.mT, root, beta=weight)))

    def shared_whitening(self) -> Tensor:
        """Of the mean covariance."""
        roots = (_inverse(some, upper=True) for some in self._in_chunks(self.whitening))
        total = torch.stack([(root.mT @ root).sum(0) for root in roots]).sum(0)
        return _whitening(total / len(self.whitening))

    def _in_chunks(self, tensor: Tensor) -> tuple[Tensor, ...]:
        return tensor.split(max(AT_A_TIME // self.whitening[0].numel(), 1))


def _whitening(covariance: Tensor) -> Tensor:
    lower, failed = torch.linalg.cholesky_ex(covariance.cpu() if covariance.is_mps else covariance)
    if failed.any():
        raise DefectsmithError(
            "The good images' features are not finite, or do not vary. Check --weights."
        )
    return _inverse(lower, upper=False).mT


def _inverse(triangular: Tensor, upper: bool) -> Tensor:
    identity = torch.eye(triangular.shape[-1], device=triangular.device)
    return torch.linalg.solve_triangular(triangular, identity, upper=upper)
