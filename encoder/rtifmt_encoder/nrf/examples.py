"""The pixels that a field is trained on, with their features and their targets at every light."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from rtifmt.format.position import position_features
from rtifmt_encoder.nrf import features
from rtifmt_encoder.nrf.encoders import ENCODERS
from rtifmt_encoder.nrf.field import damping
from rtifmt_encoder.nrf.interpolation import best_kernel
from rtifmt_encoder.nrf.lighting import Lighting
from rtifmt_encoder.nrf.signals import TO_SIGNALS, Signals
from rtifmt_encoder.nrf.survey import Survey, colour_bins
from rtifmt_encoder.nrf.targets import all_targets, captured_signals, taught_luma
from rtifmt_encoder.presets import Preset
from rtifmt_encoder.progress import Advance

_STATISTICS_PIXELS = 20_000
_TAUGHT_COMPONENTS = 16


@dataclass(frozen=True)
class Examples:
    """Pixels are numbered block by block, then row by row."""

    survey: Survey
    """Without its samples."""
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
    colours: np.ndarray
    """[pixels]: the bin of each mean colour."""
    chroma: np.ndarray | None
    """[2, height, width], for the luminance file of a capture that is held whole."""
    white: float | None
    shades: Tensor
    """The argument and, for each pixel, the result of `shade_of`."""

    @property
    def captured(self) -> int:
        return len(self.lighting.captured)

    def targets_at(self, pixels: Tensor, lights: Tensor) -> Tensor:
        """float32 [lights, signals, pixels]."""
        rows = (lights[:, None] + pixels * self.targets.shape[1]).flatten()
        chosen = self.targets.flatten(0, 1).index_select(0, rows).view(len(lights), len(pixels), -1)
        return chosen.transpose(1, 2).to(torch.float32, memory_format=torch.contiguous_format)

    def mean_output(self) -> Tensor:
        """[outputs] over a sample of the captured pixels."""
        sample = self.targets[:: len(self.targets) // 1000 + 1, : self.captured]
        return torch.linalg.solve(self.to_signals, sample.float().mean((0, 1)))

    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """The column and the row of each pixel."""
        columns, rows = self.survey.coordinates()
        xs, ys = np.broadcast_arrays(columns[:, None, :], rows[:, :, None])
        return xs.ravel(), ys.ravel()


def shade_of(brightness: Tensor, white: float | None) -> Tensor:
    """The unit in which the errors of pixels of this mean `brightness` are measured.

    A 16-bit capture is kept for what its shadows hold, so there an error counts for more the further a pixel
    is below the capture's `white`. For 8 bits, `white` is None and all pixels count alike.
    """
    return torch.ones_like(brightness) if white is None else (brightness / white).clamp(1 / 16, 1) ** 0.75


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
    captured = captured_signals(survey, signals)
    chosen = torch.randperm(captured.shape[2], generator=generator)[:_STATISTICS_PIXELS].sort().values
    sample = captured[..., chosen].transpose(0, 1).float()
    kernel = best_kernel(lighting.captured, sample[0])
    projection = features.Projection.fitted(signals, sample, preset.components, preset.chroma_components)
    taught = taught_luma(survey, signals, captured, lighting, kernel, preset, generator, device, advance)
    targets = all_targets(captured, taught, lighting, kernel)
    brightness = captured[survey.probe_photos, 0].float().mean(0)
    white = float(brightness[chosen].quantile(0.9)) + 1e-4 if survey.blocks.itemsize > 1 else None
    del captured, sample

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
    some_photos = np.moveaxis(survey.inner(np.moveaxis(survey.blocks[survey.probe_photos], -1, 1)), 1, -1)
    keep_chroma = survey.whole and signals.color == "luminance"
    return Examples(
        replace(survey, blocks=survey.blocks[:0].copy()),
        lighting,
        projection,
        inputs.contiguous().to(device),
        torch.from_numpy(positions).flatten(1).T.contiguous().to(device),
        targets.to(device),
        (lighting.basis(terms) * damping(terms)).to(device),
        (torch.from_numpy(TO_SIGNALS) if signals.count == 3 else torch.eye(1)).to(device),
        colour_bins(some_photos).ravel(),
        survey.inner(signals.chroma(survey.blocks))[:, 0] if keep_chroma else None,
        white,
        shade_of(brightness, white).to(device),
    )
