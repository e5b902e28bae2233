"""Dense layers on activations [channels, pixels]. Each is one matrix, with its bias as the last column."""

import math

import torch
from torch import Tensor


def new_layer(
    outputs: int, inputs: int, gain: float, generator: torch.Generator, device: torch.device
) -> Tensor:
    matrix = torch.randn(outputs, inputs + 1, generator=generator) * (gain * math.sqrt(2 / inputs))
    matrix[:, -1] = 0
    return matrix.to(device).requires_grad_()


def affine(layer: Tensor, x: Tensor) -> Tensor:
    weights, bias = layer.split([len(x), 1], 1)
    return torch.addmm(bias, weights, x)
