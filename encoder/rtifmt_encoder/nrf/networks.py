"""The encoder, from a pixel's features to its latents, and the field, from latents and light to colour.

Activations are [channels, pixels], and each layer is one matrix with its biases as the last columns.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from rtifmt.format.header import Architecture


def new_layer(
    outputs: int, inputs: int, gain: float, generator: torch.Generator, device: torch.device
) -> Tensor:
    matrix = torch.randn(outputs, inputs + 1, generator=generator) * (gain * math.sqrt(2 / inputs))
    matrix[:, -1] = 0
    return matrix.to(device).requires_grad_()


def affine(layer: Tensor, x: Tensor) -> Tensor:
    weights, bias = layer.split([len(x), 1], 1)
    return torch.addmm(bias, weights, x)


class PixelEncoder:
    """Two ReLU layers beside a linear bypass. The neighbourhood comes to it as blurred features."""

    def __init__(
        self, inputs: int, width: int, latents: int, generator: torch.Generator, device: torch.device
    ) -> None:
        shapes = ((width, inputs, 1.0), (width, width, 1.0), (latents, width + inputs, 0.3))
        self.parameters = [new_layer(*shape, generator, device) for shape in shapes]

    def __call__(self, features: Tensor) -> Tensor:
        """[latents, ...] from [features, ...]."""
        x = features.flatten(1)
        hidden = affine(self.parameters[1], affine(self.parameters[0], x).relu_()).relu_()
        return affine(self.parameters[2], torch.cat([hidden, x])).unflatten(1, features.shape[1:])


@dataclass(frozen=True)
class Field:
    architecture: Architecture
    parameters: list[Tensor]
    """For each layer [outputs, weight terms x inputs + bias terms], to be used with `damped` harmonics."""

    @classmethod
    def new(cls, architecture: Architecture, generator: torch.Generator, device: torch.device) -> Self:
        layers = []
        for layer, inputs in zip(architecture.layers, architecture.inputs, strict=True):
            gain = math.sqrt(2 / inputs) * (0.1 if layer is architecture.layers[-1] else 0.5)
            weights = torch.randn(layer.outputs, layer.weight_terms, inputs, generator=generator) * gain
            weights[:, 1:] *= 0.3
            layers.append((weights.to(device), torch.zeros(layer.outputs, layer.bias_terms, device=device)))
        return cls.of(architecture, layers)

    @classmethod
    def of(cls, architecture: Architecture, layers: Sequence[tuple[Tensor, Tensor]]) -> Self:
        """A new field with a copy of `layers`."""
        matrices = [torch.cat([weights.flatten(1), biases], 1).detach() for weights, biases in layers]
        return cls(architecture, [matrix.requires_grad_() for matrix in matrices])

    def layers(self, matrices: Sequence[Tensor] | None = None) -> list[tuple[Tensor, Tensor]]:
        """Weights [outputs, terms, inputs] and biases [outputs, terms] of the parameters, or of their like."""
        result = []
        for matrix, layer in zip(matrices or self.parameters, self.architecture.layers, strict=True):
            weights, biases = matrix.split([matrix.shape[1] - layer.bias_terms, layer.bias_terms], 1)
            result.append((weights.unflatten(1, (layer.weight_terms, -1)), biases))
        return result

    def __call__(self, inputs: Tensor, basis: Tensor) -> Tensor:
        """[lights, outputs, pixels] in 0..1, from `inputs` [inputs, pixels] and damped `basis` [lights, terms]."""
        x, lights = inputs, len(basis)
        for weights, biases in self.layers():
            outputs, terms, count = weights.shape
            summed = basis[:, :terms] @ weights.transpose(0, 1).reshape(terms, -1)
            bias = basis[:, : biases.shape[1]] @ biases.T
            if x is inputs:
                x = torch.addmm(bias.view(-1, 1), summed.view(-1, count), x).view(lights, outputs, -1)
            else:
                x = torch.baddbmm(bias[..., None], summed.view(lights, outputs, count), x.relu())
        return x.sigmoid()


def damping(terms: int) -> Tensor:
    """A factor for each harmonic, so that initial weights and weight decay favour slow changes with the light."""
    return torch.tensor([max(0.5 ** math.isqrt(term), 0.15) for term in range(terms)])
