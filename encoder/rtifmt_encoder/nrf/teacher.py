"""Predicts luma between the captured lights, for the field to learn from.

A small network corrects kernel interpolation. It sees only weighted averages over the photos around the
light in question, never which light that is, so what it learns by predicting each photo from the others
(how shadows and highlights move on this object) carries over to lights that were never captured.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from rtifmt.format.threads import thread_map
from rtifmt_encoder.nrf import teacher_inputs
from rtifmt_encoder.nrf.interpolation import Kernel, closeness, spacing
from rtifmt_encoder.nrf.layers import affine, new_layer
from rtifmt_encoder.optimisers import Soap
from rtifmt_encoder.progress import Advance

MIN_LIGHTS, MAX_LIGHTS = 12, 200
"""Fewer lights teach nothing; more are close enough together for kernel interpolation."""

_OTHER_KERNELS = (Kernel(1.0, 0, 1e-3), Kernel(1.5, 2, 1e-3), Kernel(4.0, 2, 3e-3))
_AVERAGES = 4
_WIDTHS = (48, 32)
_PIXELS = 48
_SUBSETS, _KEPT = 32, 0.8
_GAMMA = 2.2


@dataclass(frozen=True)
class _Mixer:
    """Weights from the photos to a set of target lights."""

    averages: Tensor
    """[_AVERAGES x targets, photos]: interpolation, a local mean, and its slopes upwards and sideways."""
    guesses: Tensor
    """[4, targets, photos]: interpolation by the capture's own kernel, then by the other kernels."""
    heights: Tensor

    @classmethod
    def of(
        cls, lights: Tensor, targets: Tensor | None, kernel: Kernel, reach: float, device: torch.device
    ) -> Self:
        at = lights if targets is None else targets
        guesses = [each.weights(lights, targets) for each in (kernel, *_OTHER_KERNELS)]
        near = closeness(lights, targets, reach)
        up = normalize(torch.tensor([1e-4, 0, 1]) - at * at[:, 2:], dim=1)
        averages = [guesses[0], near]
        for axis in (up, torch.linalg.cross(up, at)):
            offsets = axis @ lights.T / reach
            averages.append(2 * near * (offsets - (near * offsets).sum(1, keepdim=True)))
        return cls(torch.cat(averages).to(device), torch.stack(guesses).to(device), at[:, 2:].to(device))


class Teacher:
    def __init__(
        self, inputs: np.ndarray, brightness: np.ndarray, luma: Tensor, lights: Tensor, kernel: Kernel
    ) -> None:
        """`luma` is [pixels, N], on the device to train on."""
        self._device = luma.device
        self._inputs = torch.from_numpy(inputs).to(self._device)
        self._brightness = torch.from_numpy(brightness).to(self._device)
        self._luma, self._lights, self._kernel, self._reach = luma, lights, kernel, spacing(lights)

    def train(self, steps: int, generator: torch.Generator, advance: Advance) -> None:
        first, second = _WIDTHS
        self._layers = [
            new_layer(outputs, inputs, gain, generator, self._device)
            for outputs, inputs, gain in (
                (first, _AVERAGES * teacher_inputs.COUNT + 7, 1),
                (second, first, 1),
                (5, second, 0.01),
            )
        ]
        count = len(self._lights)
        # Dropping some photos each time varies the gaps, so that a light cannot be known by its neighbours.
        subsets = [
            torch.randperm(count, generator=generator)[: round(count * _KEPT)] for _ in range(_SUBSETS)
        ]
        mixers = [
            _Mixer.of(self._lights[kept], None, self._kernel, self._reach, self._device) for kept in subsets
        ]
        draws = torch.randint(len(self._luma), (steps, _PIXELS), generator=generator).to(self._device)
        optimiser = Soap(self._layers, [0.1] * len(self._layers), 1e-2, steps)
        typical = torch.full((count,), 1e-3, device=self._device)
        for step, pixels in enumerate(draws):
            kept = subsets[step % _SUBSETS].to(self._device)
            luma, brightness = self._luma[pixels].T[kept].float(), self._brightness[pixels]
            miss = (
                self._guess(self._inputs[pixels][:, kept], luma, brightness, mixers[step % _SUBSETS]) - luma
            )
            # A lamp's own strength cannot be predicted, so an error in a photo's overall gain counts less.
            miss = miss - (miss @ brightness)[:, None] * (brightness * (0.4 / brightness.square().sum()))
            errors = miss.square().mean(1)
            typical[kept] = usual = typical[kept].lerp(errors.detach(), 0.03)
            optimiser.step((errors / (usual + 1e-5)).mean())
            if step % 50 == 0:
                advance(step / steps)

    def predict(self, targets: Tensor) -> Tensor:
        """float16 [pixels, targets] luma."""
        mixer = _Mixer.of(self._lights, targets, self._kernel, self._reach, self._device)
        out = self._luma.new_empty((len(self._luma), len(targets)))
        size = 64 if self._device.type == "cpu" else 8192

        @torch.no_grad()
        def fill(start: int) -> None:
            for at in range(start, min(start + 32 * size, len(out)), size):
                pixels = slice(at, at + size)
                luma = self._luma[pixels].T.float()
                out[pixels] = self._guess(self._inputs[pixels], luma, self._brightness[pixels], mixer).T

        thread_map(fill, range(0, len(out), 32 * size))
        return out.clamp_(0, 1)

    def _guess(self, inputs: Tensor, luma: Tensor, brightness: Tensor, mixer: _Mixer) -> Tensor:
        """[targets, P] from `inputs` [P, photos, COUNT], `luma` [photos, P] and `brightness` [P]."""
        targets, pixels, mixed = len(mixer.heights), len(brightness), _AVERAGES * teacher_inputs.COUNT
        x = luma.new_empty((mixed + 7, targets, pixels))
        planes = inputs.permute(2, 1, 0).to(torch.float32, memory_format=torch.contiguous_format)
        averages = (mixer.averages * teacher_inputs.UNIT).expand(len(planes), -1, -1)
        torch.bmm(averages, planes, out=x[:mixed].view(len(planes), -1, pixels))
        guesses = mixer.guesses @ luma
        in_linear_light = _power(mixer.guesses[2:] @ _power(luma, _GAMMA), 1 / _GAMMA)
        alternatives = torch.cat([guesses[1:], in_linear_light]) - guesses[0]
        torch.mul(alternatives, 4 / brightness, out=x[mixed:-2])
        x[-2], x[-1] = mixer.heights, brightness
        hidden = affine(self._layers[1], affine(self._layers[0], x.flatten(1)).relu_()).relu_()
        shift, gates = affine(self._layers[2], hidden).view(5, targets, pixels).split([1, 4])
        return guesses[0] + shift[0] * (0.3 * brightness) + (gates * alternatives[1:]).sum(0)


def _power(values: Tensor, exponent: float) -> Tensor:
    """Several times faster than `pow`."""
    return values.clamp(min=1e-6).log_().mul_(exponent).exp_()
