"""Fits the encoder and the field together, and then the field alone to the quantised latents."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rtifmt_encoder.nrf.batches import Batch, Batches
from rtifmt_encoder.nrf.examples import Examples
from rtifmt_encoder.nrf.networks import Field, PixelEncoder
from rtifmt_encoder.presets import Preset
from rtifmt_encoder.progress import Advance
from rtifmt_encoder.soap import Soap, learning_rate

ERROR_FLOOR = (0.45 / 255) ** 2
"""Squared errors below the rounding of 8-bit samples are not worth a gradient or a bit."""

_NOISE = 0.3
_HAAR = torch.tensor([[1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]]) / 2
_REWEIGHINGS = 8


@dataclass
class Trainer:
    examples: Examples
    preset: Preset
    batches: Batches
    generator: torch.Generator

    def __post_init__(self) -> None:
        self.tolerance = self.examples.features.new_ones(len(self.examples.features))
        """[pixels]: the RMS error of each pixel's block, relative to the typical block's.

        Errors are measured in it, so that a clean part of a large capture is fitted as well as it would
        be alone, and not only as well as the roughest part.
        """

    def train(self, encoder: PixelEncoder, field: Field, advance: Advance) -> None:
        examples, preset = self.examples, self.preset
        decays = [0.01] * len(encoder.parameters) + [preset.weight_decay] * len(field.parameters)
        optimiser = Soap(encoder.parameters + field.parameters, decays)
        haar = (_HAAR * 2 / _NOISE).to(examples.features.device)
        noises = torch.rand(64, preset.latents, 4 * preset.patches, generator=self.generator) - 0.5
        noises = (noises * _NOISE).to(haar.device)
        for step, batch in enumerate(self.batches.draw(preset.steps)):
            latents = encoder(examples.features.index_select(0, batch.pixels).T)
            tolerance = self.tolerance[batch.pixels]
            # The noise stands in for the quantiser, and the differences within a patch for the bits.
            distortion = self._distortion(field, latents.addcmul(noises[step % 64], tolerance), batch)
            details = haar @ (latents / tolerance).view(preset.latents, 4, -1)
            rate = details.abs().log1p().sum() * (preset.rate_weight / (3 * preset.patches))
            optimiser.step(distortion + rate, learning_rate(preset.learning_rate, step, preset.steps))
            if step % 50 == 0:
                advance(step / preset.steps)
            if not examples.survey.whole and (step + 1) % max(preset.steps // _REWEIGHINGS, 1) == 0:
                self._reweigh(encode_all(encoder, examples), field)

    def tune(self, field: Field, latents: Tensor) -> None:
        """Fit `field` to fixed `latents` [pixels, K]."""
        steps = self.preset.tuning_steps
        optimiser = Soap(field.parameters, [0] * len(field.parameters))
        for step, batch in enumerate(self.batches.draw(steps)):
            loss = self._distortion(field, latents.index_select(0, batch.pixels).T, batch)
            optimiser.step(loss, learning_rate(self.preset.learning_rate / 4, step, steps))

    def misses(self, field: Field, latents: Tensor, batch: Batch) -> Tensor:
        """[lights, signals, pixels] errors in tolerances, for `latents` [K, pixels]."""
        examples = self.examples
        outputs = field(torch.cat([latents, examples.positions.index_select(0, batch.pixels).T]), batch.basis)
        signals = torch.bmm(examples.to_signals.expand(len(outputs), -1, -1), outputs)
        return (signals - examples.targets_at(batch.pixels, batch.lights)) / self.tolerance[batch.pixels]

    def _distortion(self, field: Field, latents: Tensor, batch: Batch) -> Tensor:
        """Between the log of the mean RMS error and the mean of its logs, which is what PSNR averages."""
        errors = self.misses(field, latents, batch).square().sum((1, 2)) / latents.shape[1] + 3 * ERROR_FLOOR
        return 0.3 * (errors.sqrt() @ batch.weights).log() + 0.35 * (errors.log() @ batch.weights)

    def _reweigh(self, latents: Tensor, field: Field) -> None:
        survey = self.examples.survey
        area = survey.size[0] * survey.size[1]
        pixels = np.arange(0, len(latents), 7 if area > 64 else 1)
        errors = np.zeros(len(pixels))
        for part, misses in self.captured_misses(field, latents, pixels, survey.probe_photos):
            errors[part] = misses.square().sum(1).mean(0).cpu().numpy()
        by_block = np.bincount(pixels // area, errors) / np.bincount(pixels // area)
        self.tolerance = self.tolerance.new_tensor(tolerances(by_block)).repeat_interleave(area)

    def captured_misses(
        self, field: Field, latents: Tensor, pixels: np.ndarray, photos: np.ndarray
    ) -> Iterator[tuple[np.ndarray, Tensor]]:
        """Parts of `pixels`, each with its plain errors [photos, signals, part]."""
        examples, device = self.examples, latents.device
        xs, ys = examples.places()
        lights = torch.from_numpy(photos).to(device)
        for zone, part in by_zone(examples.lighting.zone_of(xs[pixels], ys[pixels]), 4096 // len(photos)):
            chosen = torch.from_numpy(pixels[part]).to(device)
            batch = Batch(chosen, lights, examples.basis[zone, lights], lights)
            with torch.no_grad():
                misses = self.misses(field, latents[chosen].T, batch) * self.tolerance[chosen]
            yield part, misses


def by_zone(zones: np.ndarray, size: int) -> Iterator[tuple[int, np.ndarray]]:
    """The indices of `zones`, in parts of about `size` that each lie in one zone."""
    for zone in np.unique(zones):
        members = np.flatnonzero(zones == zone)
        yield from ((int(zone), part) for part in np.array_split(members, len(members) // (size + 1) + 1))


def tolerances(squared_errors: np.ndarray) -> np.ndarray:
    """RMS errors relative to their geometric mean, within bounds."""
    logs = 0.5 * np.log(squared_errors + 3 * ERROR_FLOOR)
    return np.exp(logs - logs.mean()).clip(1 / 4, 4)


@torch.no_grad()
def encode_all(encoder: PixelEncoder, examples: Examples) -> Tensor:
    """[pixels, K]."""
    return torch.cat([encoder(part.T).T for part in examples.features.split(2048)])
