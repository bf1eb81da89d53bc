"""One Gaussian over whole images."""

from torch import Tensor

from .gaussians import Gaussians
from .moments import Moments


class PooledGaussian(Gaussians):
    """Describes each image's mean of some features, from `first` on, which must have length 1."""

    def __init__(self, dimensions: int, first: int = 0) -> None:
        super().__init__(1, dimensions)
        self._own = slice(first, first + dimensions)

    def points(self, features: Tensor) -> Tensor:
        return features[:, self._own].mean((2, 3))[None]

    def distances(self, features: Tensor) -> Tensor:
        """Each cell's share of the image's distance, which is their mean."""
        offset = ((self.points(features) - self.mean) @ self.whitening)[0]
        # The distance is linear along this direction, so the shares average to it exactly.
        # Not `@ whitening.T`: OpenVINO gets that product wrong beside the one above.
        unit = offset / offset.norm(dim=1, keepdim=True)
        direction = (self.whitening * unit[:, None]).sum(2)
        centred = features[:, self._own] - self.mean.view(-1, 1, 1)
        return (centred * direction[..., None, None]).sum(1, keepdim=True)

    def regularise(self, covariance: Tensor, moments: Moments) -> None:
        """Ledoit and Wolf's shrinkage, which serves even with fewer images than dimensions."""
        count, mean = moments.count[0, 0, 0], moments.mean[0, 0]
        sample = covariance[0].mul_((count - 1) / count)
        variance, size = sample.diagonal().sum(), sample.square().sum()
        # It needs the offsets' fourth moment. For unit vectors, that follows from the first two.
        fourth = variance**2 + 4 * mean @ sample @ mean
        noise, signal = (fourth - size) / count, size - variance**2 / len(mean)
        shrinkage = (noise / signal).clamp(min=1 / count).clamp(max=1)
        sample.mul_(1 - shrinkage).diagonal().add_(shrinkage * variance / len(mean))
