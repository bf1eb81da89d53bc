"""Storing the densities' triangular matrices, which are most of a model, in a quarter of the room.

Each is kept without its zeros, in half precision, over a power of two that keeps it in range.
"""

import torch
from torch import Tensor, nn

State = dict[str, Tensor]

TRIANGLES, SCALES = ".triangles", ".scales"


def packed(state: State) -> State:
    result: State = {}
    for name, tensor in state.items():
        if name.endswith("whitening") and tensor.ndim == 3:
            triangles = tensor.flatten(1).index_select(1, _upper(tensor))
            scales = triangles.abs().amax(1, keepdim=True).log2().ceil().exp2()
            result |= {name + TRIANGLES: (triangles / scales).half(), name + SCALES: scales}
        else:
            result[name] = tensor.contiguous()
    return result


def unpacked(saved: State, own: State) -> State:
    """The matrices are unpacked into a detector's `own` state, which says how large they may be."""
    state = dict(saved)
    for name in (key.removesuffix(TRIANGLES) for key in saved if key.endswith(TRIANGLES)):
        triangles = state.pop(name + TRIANGLES).float() * state.pop(name + SCALES)
        state[name] = own[name].zero_()
        state[name].flatten(1).index_copy_(1, _upper(own[name]), triangles)
    return state


def round_off(detector: nn.Module) -> None:
    """Round a detector as its file will be, so that the two give the same scores."""
    state = detector.state_dict()
    unpacked(packed(state), state)


def _upper(matrices: Tensor) -> Tensor:
    side = matrices.shape[1]
    rows, columns = torch.triu_indices(side, side).to(matrices.device)
    return rows * side + columns
