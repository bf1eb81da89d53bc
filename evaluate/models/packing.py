"""Storing a density's triangular matrices without their zeros, which are half of a model."""

import torch
from torch import Tensor

State = dict[str, Tensor]

PACKED = ".triangles"


def packed(state: State) -> State:
    return dict(_packed(name, tensor) for name, tensor in state.items())


def unpacked(saved: State, blank: State) -> State:
    """The matrices are unpacked into the `blank` state, which says how large they may be."""
    state = {name: tensor for name, tensor in saved.items() if not name.endswith(PACKED)}
    for name in saved.keys() - state.keys():
        matrices = state[name.removesuffix(PACKED)] = blank[name.removesuffix(PACKED)].zero_()
        matrices.flatten(1).index_copy_(1, _upper(matrices), saved[name])
    return state


def _packed(name: str, tensor: Tensor) -> tuple[str, Tensor]:
    if name.endswith("whitening") and tensor.ndim == 3:
        return name + PACKED, tensor.flatten(1).index_select(1, _upper(tensor))
    return name, tensor.contiguous()


def _upper(matrices: Tensor) -> Tensor:
    rows, columns = torch.triu_indices(matrices.shape[1], matrices.shape[2]).to(matrices.device)
    return rows * matrices.shape[2] + columns
