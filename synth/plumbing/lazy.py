"""Keeping start-up quick."""

import atexit
import gc
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_attributes(package: str, **modules: str) -> Callable[[str], Any]:
    """A package's `__getattr__`, which imports each name's module on first use."""

    def attribute(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        return getattr(import_module(f"{package}.{modules[name]}"), name)

    return attribute


def hide_unused_libraries() -> None:
    """albumentations imports these when it can. torch alone costs a process a second and 500 MB."""
    for name in ("torch", "huggingface_hub"):
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]


def collect_less_garbage() -> None:
    """For our own processes. Sweeping torch's objects costs a second at import and one at exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
