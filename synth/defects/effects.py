"""Effects on a defect's content. This is the only module that knows albumentations."""

import inspect
import os
import random
from collections.abc import Callable
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from ..plumbing.errors import DefectsmithError, suggest
from ..plumbing.images import Image, as_grey, as_rgb
from ..plumbing.shared_state import warnings_ignored
from ..recipe.kinds import EFFECT_AMOUNTS, Effect

CHECKED_SIDE = 32  # a named transform is tried on this; a thinner patch may be mirrored out to it

_Transform = tuple[str, dict[str, Any]]  # an albumentations class and its arguments


def _kernel(width: float) -> tuple[int, int]:
    odd = max(3, int(width) | 1)
    return odd, odd


def _jitter(brightness: float = 1, hue: float = 0) -> _Transform:
    fixed = {"brightness": brightness, "hue": hue, "contrast": 1, "saturation": 1}
    return "ColorJitter", {key: (value, value) for key, value in fixed.items()}


_BUILT_IN: dict[str, Callable[[float], _Transform]] = {
    "gaussian_blur": lambda k: (
        "GaussianBlur",
        {"blur_limit": _kernel(k), "sigma_limit": (0.15 * k + 0.35,) * 2},  # OpenCV's sigma
    ),
    "mean_blur": lambda k: ("Blur", {"blur_limit": _kernel(k)}),
    "motion_blur": lambda k: ("MotionBlur", {"blur_limit": _kernel(k)}),
    # Noise per channel would put colour on a near-grey part, which gives the defect away.
    "gaussian_noise": lambda std: (
        "GaussNoise",
        {"std_range": (std / 255,) * 2, "per_channel": False},
    ),
    "poisson_noise": lambda scale: ("ShotNoise", {"scale_range": (scale, scale)}),
    "salt_and_pepper": lambda share: ("SaltAndPepper", {"amount": (share, share)}),
    "hue": lambda turn: _jitter(hue=turn),
    "brightness": lambda change: _jitter(brightness=1 + change),
}
_BLURS = {"gaussian_blur", "mean_blur", "motion_blur"}
_EITHER_WAY = {"hue", "brightness"}


def apply_effect(effect: Effect, patch: Image, scale: float, rng: Generator) -> tuple[Image, float]:
    """The altered patch, and the amount that was drawn."""
    if effect.type == "none":
        return patch, 0.0
    amount, (name, args) = 0.0, (effect.name or "", effect.args)
    if effect.type in _BUILT_IN:
        amount = rng.uniform(*(effect.amount or EFFECT_AMOUNTS[effect.type][0]))
        if effect.type in _EITHER_WAY and rng.random() < 0.5:
            amount = -amount
        name, args = _BUILT_IN[effect.type](amount * scale if effect.type in _BLURS else amount)
    transform = getattr(_albumentations(), name)(**{"p": 1} | args)
    transform.set_random_state(rng, random.Random(int(rng.integers(2**63))))
    rgb, (height, width) = as_rgb(patch), patch.shape[:2]
    try:
        altered = _transformed(np.array(rgb), transform, name)
    except DefectsmithError:
        below, beside = max(CHECKED_SIDE - height, 0), max(CHECKED_SIDE - width, 0)
        mirrored = cv2.copyMakeBorder(rgb, 0, below, 0, beside, cv2.BORDER_REFLECT)
        altered = _transformed(mirrored, transform, name)[:height, :width].copy()
    return altered if patch.ndim == 3 else as_grey(altered), amount


def _transformed(rgb: Image, transform: Any, name: str) -> Image:
    try:
        altered = transform(image=rgb)["image"]
    except Exception as error:  # a user's transform may raise anything
        raise DefectsmithError(f"The effect {name} failed: {error}. Check its `args`.") from error
    if altered.dtype != np.uint8 or altered.shape != rgb.shape:
        raise DefectsmithError(f"The effect {name} does not return an 8-bit image. Use another.")
    return altered


def check_effect(effect: Effect, key: str) -> None:
    """Try a transform that the recipe names, so that a mistake shows before work starts."""
    if effect.name is None:
        return
    library = _albumentations()
    pixel_level = [
        name
        for name, item in vars(library).items()
        if inspect.isclass(item) and library.ImageOnlyTransform in item.__mro__[1:]
    ]
    if effect.name not in pixel_level:
        hint = suggest(effect.name, pixel_level)
        raise DefectsmithError(f"{key}: '{effect.name}' is not a pixel-level transform. {hint}")
    known = inspect.signature(getattr(library, effect.name)).parameters
    for arg in effect.args:
        if arg not in known:
            raise DefectsmithError(f"{key}.args.{arg}: unknown key. {suggest(arg, known)}")
    rng = np.random.default_rng(0)
    try:
        noise = rng.integers(256, size=(CHECKED_SIDE, CHECKED_SIDE, 3), dtype=np.uint8)
        for args in (effect.args, effect.args | {"p": 1}):
            apply_effect(effect.model_copy(update={"args": args}), noise, 1, rng)
    except (ValueError, TypeError) as error:
        reason = " ".join(str(error).partition("[type=")[0].split())
        raise DefectsmithError(f"{key}.args: {reason}") from error


@cache
def _albumentations() -> Any:
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or the import contacts the network
    with warnings_ignored():
        import albumentations

    return albumentations
