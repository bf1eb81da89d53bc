"""PatchCore (Roth et al., 2022) with no framework around it, as the peer to beat.

WideResNet50 at 256 px, in bf16 where that is native, with a coreset of 1%.

Usage: python -m benchmarks.lean_patchcore PART, which prints its figures as JSON
"""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from synth.plumbing.images import read_image
from synth.plumbing.jobs import threaded
from synth_eval.backbones import build_trunk, weights_file
from synth_eval.backbones.weights import read_weights
from synth_eval.inspection.inputs import model_input
from synth_eval.results.metrics import auroc
from synth_eval.tensors.batches import batches
from synth_eval.tensors.devices import pick_device
from synth_eval.tensors.grids import smooth
from synth_eval.tensors.precision import fast_precision

SIZE, KEPT, PROJECTED = (256, 256), 0.01, 128
DEVICE = pick_device()


class PatchCore:
    def __init__(self, good: Sequence[Path]) -> None:
        weights = read_weights(weights_file("wide_resnet50_2", None))
        self.trunk = build_trunk("wide_resnet50_2", weights).down_to(16)
        self.trunk.to(DEVICE, memory_format=torch.channels_last)
        patches = torch.cat(list(self._patches(good))).flatten(0, 1)
        self.memory = patches[_coreset(patches)].float()

    def scores(self, photos: Sequence[Path]) -> Tensor:
        distances = (torch.cdist(own.float(), self.memory) for own in self._patches(photos))
        return torch.cat([own.amin(2).amax(1) for own in distances]).cpu()

    def _patches(self, photos: Sequence[Path]) -> Iterator[Tensor]:
        """Batches of (N, cells, D) features."""
        images = threaded(lambda path: model_input(read_image(path), SIZE), photos)
        with fast_precision(DEVICE):  # once, so that the weights are cast once
            for batch in batches(images, DEVICE):
                middle, coarse = map(smooth, self.trunk(batch)[1:])
                both = torch.cat([middle, functional.interpolate(coarse, middle.shape[2:])], 1)
                yield both.flatten(2).mT


def _coreset(patches: Tensor) -> Tensor:
    """Each pick is the patch that is farthest from those before it, in a random projection."""
    projection = torch.randn(patches.shape[1], PROJECTED).to(patches)
    points = (patches @ projection).float()
    lengths, picks = points.square().sum(1), [torch.zeros((), dtype=torch.long, device=DEVICE)]
    nearest = torch.full_like(lengths, torch.inf)
    while len(picks) < KEPT * len(points):
        distances = torch.addmv(lengths + lengths[picks[-1]], points, points[picks[-1]], alpha=-2)
        picks.append(torch.minimum(nearest, distances, out=nearest).argmax())
    return torch.stack(picks)


@torch.no_grad()
def main(part: Path) -> None:
    torch.manual_seed(0)
    model, tests = PatchCore(sorted(part.glob("train/good/*"))), sorted(part.glob("test/*/*"))
    started = time.perf_counter()
    scores = model.scores(tests).numpy()
    each = (time.perf_counter() - started) / len(tests)
    labels = torch.tensor([path.parent.name != "good" for path in tests]).numpy()
    print(json.dumps({"auroc": auroc(labels, scores), "seconds a photo": each}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
