"""The pixels that a field is trained on, with their features and their targets at every light."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rtifmt.format.position import position_features
from rtifmt_encoder.nrf import features, teacher
from rtifmt_encoder.nrf.encoders import ENCODERS
from rtifmt_encoder.nrf.field import damping
from rtifmt_encoder.nrf.interpolation import best_kernel, closeness, spacing
from rtifmt_encoder.nrf.lighting import Lighting
from rtifmt_encoder.nrf.signals import TO_SIGNALS, Signals
from rtifmt_encoder.nrf.survey import Survey
from rtifmt_encoder.nrf.teacher_inputs import teacher_inputs
from rtifmt_encoder.presets import Preset
from rtifmt_encoder.progress import Advance

_STATISTICS_PIXELS = 20_000
_TAUGHT_COMPONENTS = 16


@dataclass(frozen=True)
class Examples:
    """Pixels are numbered block by block, then row by row."""

    survey: Survey
    lighting: Lighting
    projection: features.Projection
    features: Tensor
    """[pixels, F], where each block keeps the margin that the encoder needs."""
    positions: Tensor
    """[pixels, position features]."""
    targets: Tensor
    """float16 [pixels, N + V, signals]."""
    basis: Tensor
    """[zones, N + V, terms] damped harmonics."""
    to_signals: Tensor
    """[signals, outputs]."""

    @property
    def captured(self) -> int:
        return len(self.lighting.captured)

    def targets_at(self, pixels: Tensor, lights: Tensor) -> Tensor:
        """float32 [lights, signals, pixels]."""
        chosen = self.targets.index_select(0, pixels).permute(1, 2, 0).index_select(0, lights)
        return chosen.float()

    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """The column and the row of each pixel."""
        columns, rows = self.survey.coordinates()
        xs, ys = np.broadcast_arrays(columns[:, None, :], rows[:, :, None])
        return xs.ravel(), ys.ravel()


def positions_at(preset: Preset, lighting: Lighting, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return position_features(
        preset.frequencies, (columns + 0.5) / lighting.width, (rows + 0.5) / lighting.height
    )


def features_of(
    preset: Preset, lighting: Lighting, components: np.ndarray, columns: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """The features of `columns` and `rows`, with the encoder's margin, from `components` with one more."""
    if len(lighting.zones) == 1:
        return features.with_context(components, preset.context)
    # Under near lights the encoder must know where a pixel lies, to tell which directions its samples have.
    margin = ENCODERS[preset.encoder].margin
    wider = (line[..., :1] + np.arange(-margin, line.shape[-1] + margin) for line in (columns, rows))
    return features.with_context(components, preset.context, positions_at(preset, lighting, *wider))


def make_examples(
    survey: Survey,
    signals: Signals,
    lighting: Lighting,
    preset: Preset,
    generator: torch.Generator,
    device: torch.device,
    advance: Advance,
) -> Examples:
    lights, count = lighting.captured, len(lighting.captured)
    (height, width), blocks = survey.size, survey.blocks.shape[1]
    targets = torch.empty(
        (blocks * height * width, count + len(lighting.between), signals.count), dtype=torch.half
    )
    luma = np.empty(survey.blocks.shape[:-1], np.float32)
    by_photo = torch.empty((count, signals.count, len(targets)), dtype=torch.half)
    for n, photo in enumerate(survey.blocks):
        values = signals.of(photo[None])[:, 0]
        luma[n], by_photo[n] = values[0], torch.from_numpy(survey.inner(values)).flatten(1)
    sample = by_photo[
        ..., torch.randperm(len(targets), generator=generator)[:_STATISTICS_PIXELS].sort().values
    ]
    sample = sample.transpose(0, 1).float()
    kernel = best_kernel(lights, sample[0])
    projection = features.Projection.fitted(signals, sample, preset.components, preset.chroma_components)

    taught = None
    if preset.teacher_steps and teacher.MIN_LIGHTS <= count <= teacher.MAX_LIGHTS:
        inputs, brightness = teacher_inputs(luma, lights.numpy(), survey)
        del luma
        tutor = teacher.Teacher(inputs, brightness, by_photo[:, 0].T.contiguous().to(device), lights, kernel)
        tutor.train(preset.teacher_steps, generator, lambda done: advance(0.6 * done))
        taught = tutor.predict(lighting.between).cpu()
        del tutor, inputs

    # Far from every captured light nothing can be known, and a local mean is the one safe picture.
    remote = lighting.remoteness[:, None]
    weights = kernel.weights(lights, lighting.between).lerp(
        closeness(lights, lighting.between, spacing(lights)), remote
    )
    for start in range(0, len(targets), 1024):
        pixels = slice(start, start + 1024)
        captured = by_photo[..., pixels].float()
        between = (weights @ captured.flatten(1)).unflatten(1, captured.shape[1:])
        if taught is not None:
            correction = (taught[pixels].T - between[:, 0]) * (1 - remote)
            taught[pixels] = correction.T
            colour = captured.mean(0) / (captured[:, 0].mean(0) + 0.01)
            colour[0] = 1
            between += correction[:, None] * colour
        between[:, 0].clamp_(0, 1)
        targets[pixels] = torch.cat([captured, between]).half().permute(2, 0, 1)
    del by_photo

    margin, coordinates = ENCODERS[preset.encoder].margin, survey.coordinates()
    positions = positions_at(preset, lighting, *coordinates)
    components = survey.inner(projection(survey.blocks), keep=features.MARGIN + margin)
    inputs = torch.from_numpy(features_of(preset, lighting, components, *coordinates)).flatten(1).T
    if taught is not None and survey.whole:
        # Every pixel has been taught, so the encoder can be told what its own samples do not show.
        stride = max(len(taught) // _STATISTICS_PIXELS, 1)
        axes, _ = features.principal_axes(taught[::stride].float().T, _TAUGHT_COMPONENTS, projection.variance)
        inputs = torch.cat([inputs, torch.cat([part.float() @ axes.T for part in taught.split(8192)])], 1)
    terms = max(*preset.weight_terms, *preset.bias_terms)
    return Examples(
        survey,
        lighting,
        projection,
        inputs.contiguous().to(device),
        torch.from_numpy(positions).flatten(1).T.contiguous().to(device),
        targets.to(device),
        (lighting.basis(terms) * damping(terms)).to(device),
        (torch.from_numpy(TO_SIGNALS) if signals.count == 3 else torch.eye(1)).to(device),
    )
