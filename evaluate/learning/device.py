"""Where the work runs, and in which precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from synth.plumbing.errors import DefectsmithError


def pick_device(name: str | None = None) -> torch.device:
    """The named device, or else CUDA, then Apple's MPS, then the CPU."""
    usable = [f"cuda:{n}" for n in range(torch.cuda.device_count())]
    usable += ["cuda"] * bool(usable) + ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if name in (None, "auto"):
        return torch.device(usable[0])
    if name not in usable:
        raise DefectsmithError(f"There is no device '{name}' here. Use {' or '.join(usable)}.")
    return torch.device(str(name))


def devices_for(name: str | None) -> list[str]:
    """What a run may spread over: every CUDA GPU, unless one device is named."""
    gpus = [f"cuda:{n}" for n in range(torch.cuda.device_count())]
    return gpus if gpus and name in (None, "auto") else [str(pick_device(name))]


def has_native_bf16(device: torch.device) -> bool:
    """Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def describe(device: torch.device) -> str:
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type.upper()
    threads = f", {torch.get_num_threads()} threads" if device.type == "cpu" else ""
    return f"{name}{threads}, {'bf16' if has_native_bf16(device) else 'fp32'}"


def fast_precision(device: torch.device) -> torch.autocast:
    """For training and fitting."""
    kind = "cuda" if device.type == "cuda" else "cpu"
    return torch.autocast(kind, torch.bfloat16, enabled=has_native_bf16(device))


@contextmanager
def exact_precision() -> Iterator[None]:
    """For scoring: true fp32, so that a score is the same on any device and in ONNX."""
    before = torch.backends.cudnn.allow_tf32
    torch.backends.cudnn.allow_tf32 = False
    try:
        with torch.no_grad():
            yield
    finally:
        torch.backends.cudnn.allow_tf32 = before


def free_bytes(device: torch.device) -> int:
    """How much one bank of images may take on the device."""
    return torch.cuda.mem_get_info(device)[0] // 3 if device.type == "cuda" else 800_000_000
