import numpy as np
import pytest
import torch
from sklearn.covariance import EmpiricalCovariance, LedoitWolf

from synth_eval.learning.backbone import Trunk, read_weights
from synth_eval.learning.density import Gaussians, RegionGaussians
from synth_eval.learning.grids import enlarge
from synth_eval.methods.classifier import Classifier
from synth_eval.methods.fullgrad import fullgrad_terms


def points(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def test_mahalanobis_scores_match_scikit_learn():
    mixing = points(64, 64, seed=1)
    good, new = points(40, 64) @ mixing, points(9, 64, seed=2) @ mixing
    gaussian = Gaussians(1, 64)
    gaussian.fit_ledoit_wolf(good)
    expected = LedoitWolf().fit(good.double().numpy()).mahalanobis(new.numpy()) ** 0.5
    np.testing.assert_allclose(gaussian(new[None])[0].norm(dim=1), expected, rtol=1e-4)


@pytest.mark.parametrize("block", [1, 2])
def test_streamed_regions_match_scikit_learn(block):
    good, new = 300 + points(50, 5, 4, 6), 300 + points(3, 5, 4, 6, seed=1)
    gaussians = RegionGaussians((4, 6), 5, block)
    gaussians.fit(good.split(7))
    region = good[:, :, 2 : 2 + block, 4 : 4 + block].movedim(1, -1).reshape(-1, 5).double().numpy()
    squared = EmpiricalCovariance().fit(region).mahalanobis(new[:, :, 2, 4].numpy())
    expected = np.sqrt(squared * (len(region) - 1) / len(region))
    np.testing.assert_allclose(gaussians.distances(new)[:, 0, 2, 4], expected, rtol=1e-3)


def test_a_grid_that_blocks_do_not_divide_keeps_its_places():
    gaussians = RegionGaussians((5, 7), 3, block=4)
    gaussians.fit([points(30, 3, 5, 7)])
    odd = torch.zeros(1, 3, 5, 7)
    odd[..., 4, 5] = 9
    assert gaussians.distances(odd).argmax() == 4 * 7 + 5


def test_enlarged_maps_keep_cells_on_their_centres():
    grid = torch.zeros(1, 1, 4, 5)
    grid[..., 2, 3] = 1
    assert divmod(int(enlarge(grid, 8, (30, 37)).argmax()), 37) == (16, 24)


def test_the_folded_trunk_is_torchvisions_resnet(weights):
    from torchvision.models import resnet18
    from torchvision.transforms.functional import normalize

    reference = resnet18().eval()
    reference.load_state_dict(read_weights(weights))
    reference.fc = torch.nn.Identity()
    images = 128 + 40 * points(2, 3, 64, 64)
    expected = reference(normalize(images / 255, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))
    ours = Trunk("resnet18", read_weights(weights)).fold_batch_norm()(images)[-1].mean((2, 3))
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=1e-3)


def test_fullgrad_terms_add_up_to_the_defect_logit(weights):
    classifier = Classifier("resnet18", read_weights(weights), (64, 64)).double()
    images = 128 + 40 * points(2, 3, 64, 64).double()

    def logit(batch):
        return classifier.output(classifier.trunk(batch)[-1].mean((2, 3)))[:, 1]

    total = sum(term.sum((1, 2, 3)) for term in fullgrad_terms(classifier, logit, images))
    torch.testing.assert_close(total + classifier.output.bias[1], logit(images))
