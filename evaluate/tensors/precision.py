"""In which precision the work runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch


def has_native_bf16(device: torch.device) -> bool:
    """Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def fast_precision(device: torch.device) -> torch.autocast:
    """For training, and for the features of a density's extra views.

    Never for a density itself: CUDA widens some results to fp32 that the CPU leaves in bf16.
    """
    kind = "cuda" if device.type == "cuda" else "cpu"
    return torch.autocast(kind, torch.bfloat16, enabled=has_native_bf16(device))


@contextmanager
def exact_precision() -> Iterator[None]:
    """For scoring: true fp32, so that a score is the same on any device and in ONNX."""
    # Not `allow_tf32`, which raises once the caller has set any `fp32_precision`.
    backends: Any = torch.backends
    kinds = backends.cudnn.conv, backends.cuda.matmul, backends.mkldnn.conv, backends.mkldnn.matmul
    before = [(kind, kind.fp32_precision) for kind in kinds if kind.fp32_precision != "none"]
    for kind, _ in before:
        kind.fp32_precision = "ieee"
    try:
        with torch.no_grad():
            yield
    finally:
        for kind, precision in before:
            kind.fp32_precision = precision
