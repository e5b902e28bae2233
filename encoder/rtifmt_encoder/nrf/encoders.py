"""Networks from a pixel's features, and its neighbours', to its latents."""

import math
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import conv2d, elu

from rtifmt_encoder.nrf.layers import affine, new_layer


class Encoder(Protocol):
    margin: int
    """How many pixels it needs on each side of those that it encodes."""
    parameters: list[Tensor]

    def __init__(
        self, inputs: int, width: int, latents: int, generator: torch.Generator, device: torch.device
    ) -> None: ...

    def __call__(self, features: Tensor) -> Tensor:
        """[latents, h, w, patches] from [features, h + 2 margin, w + 2 margin, patches]."""


class PixelEncoder:
    """Two ReLU layers beside a linear bypass. The neighbourhood comes to it as blurred features."""

    margin = 0

    def __init__(
        self, inputs: int, width: int, latents: int, generator: torch.Generator, device: torch.device
    ) -> None:
        shapes = ((width, inputs, 1.0), (width, width, 1.0), (latents, width + inputs, 0.3))
        self.parameters = [new_layer(*shape, generator, device) for shape in shapes]

    def __call__(self, features: Tensor) -> Tensor:
        x = features.flatten(1)
        hidden = affine(self.parameters[1], affine(self.parameters[0], x).relu_()).relu_()
        from_hidden, bypass = self.parameters[2].split([len(hidden), len(x) + 1], 1)
        return affine(bypass, x).addmm_(from_hidden, hidden).unflatten(1, features.shape[1:])


class PatchEncoder:
    """The paper's: five convolutions down to one plane, then dense layers over an 11x11 patch of it.

    The convolutions run over the picture, not over each zero-padded patch, so neighbouring patches share them.
    """

    _SIDES = (5, 5, 5, 3, 1)
    _PATCH = 11
    margin = sum(side // 2 for side in (*_SIDES, _PATCH))

    def __init__(
        self, inputs: int, width: int, latents: int, generator: torch.Generator, device: torch.device
    ) -> None:
        planes = (inputs, width, width, width // 2, width // 4, 1)
        dense = (self._PATCH**2, *(2 * width,) * 4, latents)
        shapes = [(planes[i + 1], planes[i] * side**2) for i, side in enumerate(self._SIDES)]
        shapes += zip(dense[1:], dense, strict=False)
        self.parameters = [new_layer(*shape, math.sqrt(0.5), generator, device) for shape in shapes]

    def __call__(self, features: Tensor) -> Tensor:
        x = features.permute(3, 0, 1, 2).contiguous(memory_format=torch.channels_last)
        for layer, side in zip(self.parameters, self._SIDES, strict=False):
            weights, bias = layer.split([layer.shape[1] - 1, 1], 1)
            x = elu(conv2d(x, weights.unflatten(1, (side, side, -1)).permute(0, 3, 1, 2), bias[:, 0]))
        patches = x[:, 0].unfold(1, self._PATCH, 1).unfold(2, self._PATCH, 1).permute(3, 4, 1, 2, 0)
        x = patches.reshape(self._PATCH**2, -1)
        for layer in self.parameters[len(self._SIDES) : -1]:
            x = elu(affine(layer, x))
        return affine(self.parameters[-1], x).float().unflatten(1, patches.shape[2:])


ENCODERS: dict[str, type[Encoder]] = {"pixel": PixelEncoder, "patch": PatchEncoder}
