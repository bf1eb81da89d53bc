"""Where the work runs."""

import warnings
from functools import cache

import torch

from synth.plumbing.errors import DefectsmithError
from synth.plumbing.jobs import worker_rank
from synth.plumbing.progress import log

from .precision import has_native_bf16


def pick_device(name: str | None = None) -> torch.device:
    """The named device, or else CUDA, then Apple's MPS, then the CPU."""
    if name == "cpu":
        return torch.device(name)
    problems = _cuda_problems()
    gpus = [gpu for gpu, problem in problems.items() if not problem]
    others = ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if gpus and name in (None, "auto", "cuda"):
        return torch.device(gpus[worker_rank() % len(gpus)])
    if name in (None, "auto"):
        return torch.device(others[0])
    if name not in gpus + others:
        reason = problems.get("cuda:0" if name == "cuda" else str(name)) or "it is not there"
        usable = " or ".join(gpus + others)
        raise DefectsmithError(f"The device '{name}' cannot be used: {reason}. Use {usable}.")
    return torch.device(str(name))


def devices_for(name: str | None) -> list[str]:
    """What a run may spread over: every usable CUDA GPU, unless one device is named."""
    is_free = name in (None, "auto")
    gpus = [gpu for gpu, problem in _cuda_problems().items() if not problem] if is_free else []
    return gpus or [str(pick_device(name))]


def describe(device: torch.device) -> str:
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type.upper()
    count = torch.get_num_threads()
    threads = f", {count} thread{'s' * (count > 1)}" if device.type == "cpu" else ""
    return f"{name}{threads}, {'bf16' if has_native_bf16(device) else 'fp32'}"


def memory_format(device: torch.device) -> torch.memory_format:
    """Channels-last is faster, but before torch 2.14 MPS trains batch norm wrongly in it."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def spare_bytes(device: torch.device) -> int:
    """How much one store of images or features may take on the device."""
    return torch.cuda.mem_get_info(device)[0] // 3 if device.type == "cuda" else 1_000_000_000


def batch_size(device: torch.device, size: tuple[int, int]) -> int:
    frames = {"cuda": 64, "mps": 16}.get(device.type, 4)
    return max(1, frames * 320**2 // (size[0] * size[1]))


@cache
def _cuda_problems() -> dict[str, str | None]:
    """Each GPU that is counted, and why it cannot be used. An old driver's card is counted too."""
    problems = {f"cuda:{n}": _cuda_problem(n) for n in range(torch.cuda.device_count())}
    for gpu, problem in problems.items():
        if problem:
            log.warning(f"{gpu} is not used: {problem}.")
    return problems


def _cuda_problem(number: int) -> str | None:
    """Asks the driver but runs nothing, which would hold memory on every card."""
    with warnings.catch_warnings(record=True, action="always") as said:
        if not torch.cuda.is_available():
            reason = str(said[0].message).splitlines()[0] if said else "its driver may be too old"
            return f"CUDA does not start ({reason})"
        major, minor = torch.cuda.get_device_capability(number)
    # A binary runs on later cards of its own generation; PTX is compiled for any later card.
    for kind, _, version in (arch.partition("_") for arch in torch.cuda.get_arch_list()):
        built = divmod(int(version.rstrip("af")), 10) if version else None  # None on ROCm
        if not built or (built <= (major, minor) and (kind == "compute" or built[0] == major)):
            return None
    return f"this build of torch has no kernels for its compute capability, {major}.{minor}"
