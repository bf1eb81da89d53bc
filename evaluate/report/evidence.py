"""What the report needs from a model while it is still loaded."""

import base64
import time
from collections import Counter
from collections.abc import Sequence

import numpy as np

from synth.dataset.reader import Dataset
from synth.dataset.schema import Row
from synth.plumbing.images import Image, mask_as_image, resize, working_shape
from synth.plumbing.jobs import spread

from ..learning.data import Split
from ..learning.device import exact_precision, fast_precision
from ..production.heatmaps import encode_jpeg, overlay
from ..production.model import Model, batches
from ..results.records import Evidence, Example, ScoredImage

SYNTHETIC_SHOWN = 80
REAL_SHOWN = 300
EXAMPLES_PER_ROLE = 2
PICTURE_SIZE = 224
NEIGHBOURS = 3


def gather_evidence(
    model: Model,
    dataset: Dataset,
    split: Split,
    test: Sequence[ScoredImage],
    embeddings: Sequence[np.ndarray],
    held_out_embeddings: Sequence[np.ndarray],
) -> Evidence:
    started = time.perf_counter()
    rows = spread(split.held_out_synthetic, SYNTHETIC_SHOWN)
    synthetic, kinds = _embed_synthetic(model, dataset, rows)
    real = spread(list(zip(test, embeddings, strict=True)), REAL_SHOWN)
    good = spread(held_out_embeddings, REAL_SHOWN)
    vectors = np.stack([*good, *(embedding for _, embedding in real), *synthetic])
    groups = ["good"] * len(good) + ["real" if image.label else "good" for image, _ in real]
    groups += ["synthetic"] * len(synthetic)
    # Directions from the usual good part, so that what a defect is counts, not how strong.
    vectors -= np.mean(good, axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12

    votes: dict[str, Counter[str]] = {}
    for (image, _), vector in zip(real, vectors[len(good) :], strict=False):
        if image.defect_type and kinds:
            nearest = np.argsort(-vectors[-len(kinds) :] @ vector)[:NEIGHBOURS]
            votes.setdefault(image.defect_type, Counter()).update(kinds[n] for n in nearest)
    masks = {row.file_name: row.mask_file_name for row in split.test}
    return Evidence(
        examples=[
            Example(role=role, image=image, pictures=_pictures(model, dataset, image, masks))
            for role, image in _choose_examples(test, model.info.threshold)
        ],
        points=[(x, y, group) for (x, y), group in zip(_tsne(vectors), groups, strict=True)],
        nearest_kinds={
            name: [(kind, count / tally.total()) for kind, count in tally.most_common(3)]
            for name, tally in votes.items()
        },
        seconds=round(time.perf_counter() - started, 2),
    )


def _embed_synthetic(
    model: Model, dataset: Dataset, rows: Sequence[Row]
) -> tuple[list[np.ndarray], list[str]]:
    """Each sample's embedding, and the kind of the defect nearest to its map's peak."""
    embeddings, peaks = [], []
    for batch in batches(model.detector, (dataset.image(row.file_name) for row in rows)):
        with exact_precision(), fast_precision(batch.device):
            detection = model.detector(batch)
        embeddings += list(detection.embedding.float().cpu().numpy())
        peaks += detection.map.flatten(1).argmax(1).tolist()
    kinds = []
    for row, peak in zip(rows, peaks, strict=True):
        scale = np.divide(dataset.shape(row.file_name), model.info.shape)
        y, x = np.unravel_index(peak, model.info.shape) * scale
        distances = {np.hypot(defect.y - y, defect.x - x): defect.kind for defect in row.defects}
        kinds.append(distances[min(distances)] if distances else "unnamed")
    return embeddings, kinds


def _tsne(vectors: np.ndarray) -> list[list[float]]:
    from sklearn.manifold import TSNE

    tsne = TSNE(perplexity=min(25, (len(vectors) - 1) / 3), max_iter=400, random_state=0)
    return np.nan_to_num(tsne.fit_transform(vectors)).astype(float).round(2).tolist()


def _choose_examples(
    test: Sequence[ScoredImage], threshold: float
) -> list[tuple[str, ScoredImage]]:
    ranked = sorted(test, key=lambda image: image.score)
    bad, good = ([image for image in ranked if image.label == label] for label in (1, 0))
    typical = spread([i for i in bad[EXAMPLES_PER_ROLE:] if i.score > threshold], 4)[
        -EXAMPLES_PER_ROLE:
    ]
    return [
        *(("Caught", image) for image in typical),
        *(
            ("Weakest catch" if i.score > threshold else "Missed", i)
            for i in bad[:EXAMPLES_PER_ROLE]
        ),
        *(
            ("False alarm" if image.score > threshold else "Highest-scoring pass", image)
            for image in good[::-1][:EXAMPLES_PER_ROLE]
        ),
    ]


def _pictures(
    model: Model, dataset: Dataset, scored: ScoredImage, masks: dict[str, str | None]
) -> list[str]:
    """The image, its true mask and its heat map."""
    image = dataset.image(scored.file)
    with exact_precision():
        heat = model.detector.explain(next(batches(model.detector, [image])))[0].cpu().numpy()
    low, high = model.info.heat_range
    if model.info.method == "classifier":  # FullGrad has no absolute scale
        low, high = float(np.median(heat)), float(heat.max()) + 1e-9
    name = masks[scored.file]
    unknown = np.full(image.shape[:2], 128 * scored.label, np.uint8)
    mask: Image = mask_as_image(dataset.mask(name)) if name else unknown
    shape = working_shape(image.shape, PICTURE_SIZE)
    pictures = (resize(p, shape) for p in (image, mask, overlay(image, heat, low, high)))
    return [base64.b64encode(encode_jpeg(picture, 80)).decode() for picture in pictures]
