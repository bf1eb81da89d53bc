"""Noticing that the camera has changed, which makes a verdict mean less than it did."""

import math
from collections.abc import Iterable
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from synth.dataset.schema import Variation
from synth.plumbing.images import Image, as_grey, resize

SIDE = 12  # of the thumbnail that stands for the view
PLAINLY = 0.1  # beyond all that the model was taught to tolerate, as a logarithm
STEADY_VIEW, OTHER_VIEW = 0.8, 0.3  # correlations: the least of a steady view, and a plain fall

# What each measure is called when it is too low, and when it is too high.
_WORDS = [
    ("darker", "brighter"),
    ("softer focus", "sharper or noisier"),
    ("another colour cast",) * 2,
    ("another colour cast",) * 2,
]


class Camera(BaseModel):
    """The limits of how good photos look."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    limits: list[tuple[float, float]] = Field(min_length=len(_WORDS), max_length=len(_WORDS))
    view: list[float] = Field(min_length=SIDE**2, max_length=SIDE**2)
    least_likeness: float  # to that view

    @classmethod
    def of(cls, photos: Iterable[Image], variation: Variation) -> Self:
        measures, views = [], []
        for photo in photos:
            soft = cv2.GaussianBlur(photo, (0, 0), max(variation.blur, 0.1))
            measures += [_measures(photo), _measures(soft)]
            views.append(_view(photo))
        light, tint = -math.log(1.01 - variation.light), 2 * variation.colour
        slack = np.array([light, PLAINLY, tint, tint]) + PLAINLY / np.array([2, 1, 2, 2])
        low, high = np.min(measures, 0) - slack, np.max(measures, 0) + slack
        view = _unit(np.mean(views, 0))
        likeness = float(np.min(views @ view))
        is_steady = likeness > STEADY_VIEW and not (variation.turns_freely or variation.mirrored)
        return cls(
            limits=np.stack([low, high], 1).round(3).tolist(),
            view=view.round(3).tolist(),
            least_likeness=likeness - OTHER_VIEW if is_steady else -2,
        )

    def changes(self, photo: Image) -> tuple[str, ...]:
        found = [
            words[int(value > high)]
            for value, (low, high), words in zip(_measures(photo), self.limits, _WORDS, strict=True)
            if not low <= value <= high
        ]
        if _view(photo) @ self.view < self.least_likeness:
            found.append("another view")
        return tuple(dict.fromkeys(found))


def _measures(photo: Image) -> NDArray:
    """Logarithms of the light, of fine over coarse detail, and of red and blue over green."""
    red, green, blue = np.add(cv2.mean(photo)[:3], 2)
    grey = as_grey(photo)
    coarse = cv2.resize(grey, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA)
    fine, rough = (
        cv2.meanStdDev(cv2.Laplacian(own, cv2.CV_16S))[1].item() for own in (grey, coarse)
    )
    return np.log([red + green + blue, (fine + 0.1) / (rough + 0.1), red / green, blue / green])


def _view(photo: Image) -> NDArray:
    return _unit(resize(as_grey(photo), (SIDE, SIDE)).ravel().astype(float))


def _unit(values: NDArray) -> NDArray:
    centred = values - values.mean()
    return centred / (np.linalg.norm(centred) + 1e-6)
