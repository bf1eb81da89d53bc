"""FullGrad (Srinivas and Fleuret, 2019): an output split exactly over the input and the biases."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional


def fullgrad_terms(
    network: nn.Module, output: Callable[[Tensor], Tensor], images: Tensor
) -> list[Tensor]:
    """The input's term, then each convolution's. Batch norm must be folded into the biases."""
    convolutions = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d)]
    factors: list[Tensor] = []
    watched: list[Tensor] = []

    def watch(layer: nn.Module, inputs: tuple[Tensor], result: Tensor) -> Tensor:
        if not watched:
            factors.append(inputs[0].detach())
            watched.append(inputs[0])
        factors.append(layer.get_parameter("bias").view(-1, 1, 1))
        watched.append(result)
        return result.clone()  # the next layer changes its input in place

    hooks = [layer.register_forward_hook(watch) for layer in convolutions]
    try:
        with torch.enable_grad():
            gradients = torch.autograd.grad(output(images.clone().requires_grad_()).sum(), watched)
    finally:
        for hook in hooks:
            hook.remove()
    return [factor * gradient for factor, gradient in zip(factors, gradients, strict=True)]


def fullgrad_map(network: nn.Module, output: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """(N, H, W). Channels are summed before upsampling, which is what makes it cheap."""
    total = torch.zeros_like(images[:, :1])
    for term in fullgrad_terms(network, output, images):
        size = term.abs()
        size = (size / size.amax((1, 2, 3), keepdim=True).clamp(min=1e-12)).sum(1, keepdim=True)
        total += functional.interpolate(size, images.shape[2:], mode="bilinear")
    return total[:, 0]
