"""How far each small patch of a photo is from the most similar patch of any good photo."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..plumbing.images import Floats, Image, resize
from .tones import smooth, to_tones

WIDTH = 7  # of a patch, once the photo is shrunk
SPACING = 4  # between patches, in the photo's pixels
DIMENSIONS = 20
TRIED, KEPT = 2000, 150  # patches of each good photo
_BELL = np.exp(-0.5 * (3 * (np.arange(WIDTH) - WIDTH // 2) / WIDTH) ** 2)
_WINDOW = np.outer(_BELL, _BELL).ravel().astype(np.float32)


class PatchBank:
    """The good photos' patches, from anywhere in the frame, at one scale."""

    def __init__(self, goods: Sequence[Image], shrink: int) -> None:
        self._shrink, rng = shrink, np.random.default_rng(0)
        every = (self._patches(good).reshape(-1, WIDTH**2) for good in goods)
        tried = [rng.permutation(own)[:TRIED].copy() for own in every]
        sample = np.vstack(tried)
        variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
        # Half whitened: fine detail counts beside the broad shading, and noise does not take over.
        self._axes = (axes * (np.abs(variances) + 1e-9) ** -0.25)[:, -DIMENSIONS:]
        self._kept: list[Floats] = []
        for patches in (own @ self._axes for own in tried):
            # Rare patches are preferred, since they are the harmless marks.
            gaps = _gaps(patches, np.vstack(self._kept)) if self._kept else np.ones(len(patches))
            order = np.argsort(rng.exponential(size=len(gaps)) / (gaps**4 + 1e-12), kind="stable")
            self._kept.append(patches[order[:KEPT]])

    def novelty(self, image: Image, without: int | None = None) -> Floats:
        """In multiples of the novelty nearby. `without` is a good photo to leave out."""
        patches = self._patches(image)
        known = np.vstack([own for n, own in enumerate(self._kept) if n != without])
        gaps = _gaps(patches.reshape(-1, WIDTH**2) @ self._axes, known)
        gaps = smooth(gaps.reshape(patches.shape[:2]), 0.8)
        gaps /= cv2.blur(gaps, (15, 15)) + np.percentile(gaps, 75) + 1e-4
        return resize(gaps, image.shape[:2])

    def _patches(self, image: Image) -> Floats:
        """(rows, columns, pixels), each less its mean, so that the light does not matter."""
        step = SPACING // self._shrink
        rows, columns = (max(side // SPACING, 1) * step for side in image.shape[:2])
        tones = resize(smooth(to_tones(image).mean(2), 0.4 * self._shrink), (rows, columns))
        patches = sliding_window_view(np.pad(tones, WIDTH // 2, "edge"), (WIDTH, WIDTH))
        patches = patches[::step, ::step].reshape(rows // step, columns // step, -1)
        return (patches - patches.mean(2, keepdims=True)) * _WINDOW


def _gaps(patches: Floats, known: Floats) -> Floats:
    """Each patch's distance from the nearest known one."""
    # With one more column, a single product ranks the distances.
    theirs = np.vstack([known.T, -(known**2).sum(1) / 2])
    ours = np.pad(patches, ((0, 0), (0, 1)), constant_values=1)
    nearest = [(ours[n : n + 128] @ theirs).argmax(1) for n in range(0, len(ours), 128)]
    return np.linalg.norm(patches - known[np.concatenate(nearest)], axis=1)
