"""anomalib's side of each comparison. It runs in anomalib's own environment, and writes peer.json.

Its settings are anomalib's defaults, but for two loader workers and torchvision's weights.
"""

import ctypes
import json
import sys
import time
from pathlib import Path
from typing import Any

SAMPLES = 600
M_MMAP_THRESHOLD = -3  # from malloc.h


def synthesis(folder: str, count: str | int = SAMPLES) -> dict[str, float]:
    """From photos already at the working size, into images/ and masks/. Start-up is not counted."""
    from anomalib.data.utils.synthetic import make_synthetic_dataset
    from pandas import DataFrame

    paths = _sources(folder, int(count))
    columns = {"label": "good", "label_index": 0, "mask_path": "", "split": "train"}
    sources = DataFrame({"image_path": paths} | columns)
    started = time.perf_counter()
    make_synthetic_dataset(sources, Path("images"), Path("masks"), anomalous_ratio=1)
    return {"per_second": len(paths) / (time.perf_counter() - started)}


def perlin(folder: str, count: str) -> dict[str, float]:
    """As `synthesis`, but at the generator's default opacity, which that lowers to 1 to 20%."""
    from anomalib.data.utils import read_image
    from anomalib.data.utils.generators.perlin import PerlinAnomalyGenerator
    from torchvision.transforms.v2.functional import to_pil_image

    paths = _sources(folder, int(count))
    generator = PerlinAnomalyGenerator(probability=1)
    for number, path in enumerate(paths):
        made = generator(read_image(path, as_tensor=True))
        for name, pixels in zip(("images", "masks"), made, strict=True):
            exact = (255 * pixels).round().clamp(0, 255).byte()
            to_pil_image(exact).save(f"{name}/{number:06}.png", compress_level=1)
    return {}


def score(name: str, folder: str) -> dict[str, float]:
    from anomalib.data import MVTecAD
    from anomalib.engine import Engine
    from anomalib.models import Padim, Patchcore

    if name == "PaDiM":
        model = Padim(backbone="resnet18.tv_in1k", n_features=100, visualizer=False)
    else:
        _keep_arrays_off_the_heap()
        model = Patchcore(backbone="wide_resnet50_2.tv_in1k", visualizer=False)
    data = MVTecAD(Path(folder).parent, Path(folder).name, num_workers=2)
    engine = Engine(enable_progress_bar=False, devices=1)
    engine.fit(model, datamodule=data)
    return {"auroc": engine.test(model, datamodule=data)[0]["image_AUROC"]}


def predict(photos: str) -> dict[str, float]:
    """With the PatchCore that `score` left here, writing heat maps as `evaluate predict` does."""
    from anomalib.engine import Engine

    Engine(enable_progress_bar=False, devices=1).predict(_load(True), data_path=photos)
    return {}


def predict_loaded(folder: str) -> dict[str, float]:
    """From files to scores, with the model loaded and no framework in between."""
    import torch
    from anomalib.data.utils import read_image

    model, paths = _load(False).eval(), sorted(Path(folder).rglob("*.png"))

    @torch.no_grad()
    def seconds(files: list[Path], batch: int) -> float:
        started = time.perf_counter()
        for first in range(0, len(files), batch):
            images = torch.stack([read_image(p, as_tensor=True) for p in files[first:][:batch]])
            model(images.to(model.device)).pred_score.cpu()
        return time.perf_counter() - started

    seconds(paths[:1], 1)
    return {"one at a time": seconds(paths, 1), "in batches": seconds(paths, 8)}


def _sources(folder: str, count: int) -> list[str]:
    """Each photo in turn. Also seeds anomalib, and makes the folders that it writes to."""
    import numpy as np
    import torch

    np.random.seed(0)
    torch.manual_seed(0)
    for name in ("images", "masks"):
        Path(name).mkdir()
    paths = sorted(map(str, Path(folder).iterdir()))
    return [paths[n % len(paths)] for n in range(count)]


def _keep_arrays_off_the_heap() -> None:
    """Left to glibc's defaults, selecting the coreset of 200 photos can grow past 20 GB."""
    if sys.platform == "linux":
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 2**19)


def _load(visualizer: bool) -> Any:
    from anomalib.models import Patchcore

    checkpoint = next(Path("results").rglob("model.ckpt"))
    return Patchcore.load_from_checkpoint(checkpoint, visualizer=visualizer, weights_only=False)


if __name__ == "__main__":
    task = {f.__name__: f for f in (synthesis, perlin, score, predict, predict_loaded)}[sys.argv[1]]
    Path("peer.json").write_text(json.dumps(task(*sys.argv[2:])))
