"""Improves each pixel's latents directly, for a capture that is held whole.

The encoder must answer for a pixel from its own features. Gradient descent can also move latents towards
their neighbours' along whatever directions this pixel's colour does not depend on, which saves bits.
"""

import numpy as np
import torch
from torch import Tensor

from rtifmt.format.jit import Scalar, kernel
from rtifmt.format.threads import thread_map
from rtifmt_encoder.nrf.batches import Batch
from rtifmt_encoder.nrf.field import Field
from rtifmt_encoder.nrf.latent_gradient import add_gradient, laid_out
from rtifmt_encoder.nrf.sensitivity import GAIN, Sensitivity
from rtifmt_encoder.nrf.training import Trainer, by_zone
from rtifmt_encoder.progress import Advance

# Latents, learning rate and noise are in quantiser steps, and errors in what one step does to the picture.
_LEARNING_RATE = 0.1
_MOMENTUM, _VARIANCE = 0.8, 0.95
_NOISE = 0.7
_RATE_WEIGHT = 0.2
_KNEE = 0.5
_LEVELS = 3
_CHUNK = 8192


def refine(
    trainer: Trainer, field: Field, stored: Tensor, sensitivity: Sensitivity, step: float, advance: Advance
) -> Tensor:
    """Better `stored` latents [pixels, K] for a quantiser of `step`. `field` reads stored latents."""
    examples, passes = trainer.examples, trainer.preset.refining_steps
    latents = (stored / step).cpu().contiguous()
    mean, square = torch.zeros_like(latents), torch.zeros_like(latents)
    parts = list(by_zone(examples.lighting.zone_of(*examples.places()), _CHUNK))
    positions, metric = examples.positions.cpu().numpy(), examples.to_signals.cpu().numpy()
    noisy = torch.empty_like(latents)
    noise = (torch.rand(len(latents) + passes, latents.shape[1], generator=trainer.generator) - 0.5) * _NOISE

    def one_pass(drawn: Batch) -> Tensor:
        gradient = rate_gradient(latents.numpy().reshape(*examples.survey.size, -1), _LEVELS).reshape(
            latents.shape
        )
        shares = sensitivity.shares(drawn)[:, None] * (2 / (GAIN**2 * step))
        networks = [laid_out(field, basis[drawn.lights]) for basis in examples.basis]

        def add_part(part: tuple[int, np.ndarray]) -> None:
            zone, pixels = part
            chosen = torch.from_numpy(pixels).to(stored.device)
            wanted = examples.targets[chosen[:, None], drawn.lights].float()
            weights = (
                (shares * trainer.emphasis(chosen, wanted[..., 0].T).square()).contiguous().cpu().numpy()
            )
            add_gradient(
                *networks[zone],
                pixels,
                noisy.numpy(),
                positions,
                wanted.cpu().numpy(),
                metric,
                weights,
                gradient,
            )

        thread_map(add_part, parts)
        return torch.from_numpy(gradient)

    for done, drawn in enumerate(trainer.batches.draw(passes)):
        torch.add(latents, noise[done : done + len(latents)], out=noisy).mul_(step)
        # Adam, written out: torch.optim takes over a second to import.
        gradient = one_pass(drawn)
        mean.lerp_(gradient, 1 - _MOMENTUM)
        square.mul_(_VARIANCE).addcmul_(gradient, gradient, value=1 - _VARIANCE)
        unbiased = (1 - _VARIANCE ** (done + 1)) ** 0.5 / (1 - _MOMENTUM ** (done + 1))
        spread = torch.sqrt(square, out=gradient).add_(1e-8)
        latents.addcdiv_(mean, spread, value=-_LEARNING_RATE * (1 - done / passes) * unbiased)
        advance(done / passes)
    return (latents * step).to(stored.device)


def rate_gradient(planes: np.ndarray, levels: int) -> np.ndarray:
    """At `planes` [h, w, K], of the weighted sum of log(1 + (d / knee)^2) / 2 over Haar details d."""
    out = np.zeros_like(planes)
    if levels and min(planes.shape[:2]) > 1:
        lows = np.empty((len(planes) // 2, planes.shape[1] // 2, planes.shape[2]), np.float32)
        _low_band(planes, lows)
        _spread(planes, rate_gradient(lows, levels - 1), np.float32(_RATE_WEIGHT), np.float32(_KNEE**2), out)
    return out


@kernel
def _low_band(planes: np.ndarray, lows: np.ndarray) -> None:
    """The orthonormal low band."""
    for y in range(lows.shape[0]):
        for x in range(lows.shape[1]):
            upper, lower = planes[2 * y, 2 * x :], planes[2 * y + 1, 2 * x :]
            for k in range(lows.shape[2]):
                lows[y, x, k] = np.float32(0.5) * (upper[0, k] + upper[1, k] + lower[0, k] + lower[1, k])


@kernel
def _spread(planes: np.ndarray, coarser: np.ndarray, weight: Scalar, knee: Scalar, out: np.ndarray) -> None:
    """Each square's share of the `coarser` level's gradient, plus that of its own three details."""
    half = np.float32(0.5)
    for y in range(coarser.shape[0]):
        for x in range(coarser.shape[1]):
            upper, lower = planes[2 * y, 2 * x :], planes[2 * y + 1, 2 * x :]
            upper_out, lower_out = out[2 * y, 2 * x :], out[2 * y + 1, 2 * x :]
            for k in range(coarser.shape[2]):
                p, q, r, s = upper[0, k], upper[1, k], lower[0, k], lower[1, k]
                a, b, g = half * (q - p + s - r), half * (r - p + s - q), half * (s - r - q + p)
                a, b, g = (
                    weight * a / (knee + a * a),
                    weight * b / (knee + b * b),
                    weight * g / (knee + g * g),
                )
                low = coarser[y, x, k]
                upper_out[0, k], upper_out[1, k] = half * (low - a - b + g), half * (low + a - b - g)
                lower_out[0, k], lower_out[1, k] = half * (low - a + b - g), half * (low + a + b + g)
