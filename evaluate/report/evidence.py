"""What the report needs from a model while it is still loaded."""

import base64
import time
from collections.abc import Sequence

import numpy as np

from synth.dataset.schema import Row
from synth.plumbing.images import Image, mask_as_image, resize, working_shape
from synth.plumbing.jobs import spread

from ..inspection.pictures import encode_jpeg, overlay
from ..models.fitting import Fitted
from ..models.model import Model, score
from ..results.records import Evidence, Example, ScoredImage
from ..tensors.precision import exact_precision
from ..training.frames import Frames

GOOD_SHOWN = 20  # at least; training photos make up for missing test photos
REAL_SHOWN = 300
STRAYS_SHOWN = 24
EXAMPLES_PER_ROLE = 2
PICTURE_SIZE = 224


def gather_evidence(
    fitted: Fitted, frames: Frames, test: Sequence[ScoredImage], embeddings: Sequence[np.ndarray]
) -> Evidence:
    started, model = time.perf_counter(), fitted.model
    real = spread(list(zip(test, embeddings, strict=True)), REAL_SHOWN)
    groups = {
        name: [vector for image, vector in real if image.label == label]
        for label, name in enumerate(("good", "real"))
    }
    more_good = spread(fitted.scenes, max(GOOD_SHOWN - len(groups["good"]), 0))
    groups["good"] += _embed(model, frames, [scene.photo for scene in more_good])
    groups["synthetic"] = _embed(
        model, frames, [r for scene in fitted.scenes for r in scene.probes]
    )
    # Directions from the usual good part, so that what a defect is counts, not how strong.
    vectors = np.stack([v for own in groups.values() for v in own]) - np.mean(
        groups["good"], axis=0
    )
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12
    names = [name for name, own in groups.items() for _ in own]

    rows = {row.file_name: row for row in frames.dataset.select(model.info.category, "test")}
    return Evidence(
        examples=[
            Example(role=role, image=image, pictures=_pictures(model, frames, rows[image.file]))
            for role, image in _choose_examples(test, model.info.threshold)
        ],
        points=[(x, y, name) for (x, y), name in zip(_tsne(vectors), names, strict=True)],
        seconds=round(time.perf_counter() - started, 2),
    )


def stray_pictures(fitted: Fitted, frames: Frames) -> dict[str, list[str]]:
    shown = fitted.strays[:STRAYS_SHOWN]
    return {scene.name: _pictures(fitted.model, frames, scene.photo)[::2] for scene in shown}


def _embed(model: Model, frames: Frames, rows: Sequence[Row]) -> list[np.ndarray]:
    scored = (score([model.detector], batch)[0] for batch in frames.batches(rows))
    return [image.embedding for batch in scored for image in batch]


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


def _pictures(model: Model, frames: Frames, row: Row) -> list[str]:
    """The image, its true mask and its heat map."""
    image, (batch,) = frames.dataset.image(row.file_name), frames.batches([row])
    with exact_precision():
        explained = model.detector.explain(batch)
    if explained is None:
        heat, (low, high) = score([model.detector], batch)[0][0].map, model.info.heat_range
    else:  # it has no absolute scale
        heat = explained[0].cpu().numpy()
        low, high = float(np.median(heat)), float(heat.max()) + 1e-9
    mask: Image = np.full(image.shape[:2], 128 * row.label, np.uint8)
    if row.mask_file_name:
        mask = mask_as_image(frames.dataset.mask(row.mask_file_name))
    size = working_shape(image.shape, PICTURE_SIZE)
    image, mask, heat = (resize(picture, size) for picture in (image, mask, heat))
    pictures = image, mask, overlay(image, heat, low, high)
    return [base64.b64encode(encode_jpeg(picture, 80)).decode() for picture in pictures]
