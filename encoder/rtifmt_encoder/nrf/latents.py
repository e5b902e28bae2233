"""Runs the trained encoder over the whole picture: the second pass over the photos."""

from collections import deque
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from rtifmt.capture.model import Photos
from rtifmt.format.threads import thread_map
from rtifmt_encoder.memory import release_freed_memory
from rtifmt_encoder.nrf import features
from rtifmt_encoder.nrf.blur import blur
from rtifmt_encoder.nrf.encoders import Encoder
from rtifmt_encoder.nrf.examples import Examples, features_of, positions_at, shade_of
from rtifmt_encoder.nrf.field import Field
from rtifmt_encoder.nrf.sensitivity import Whitening
from rtifmt_encoder.nrf.strips import with_halo
from rtifmt_encoder.nrf.survey import PROBE_STRIDE
from rtifmt_encoder.nrf.training import by_zone, tolerances
from rtifmt_encoder.presets import Preset
from rtifmt_encoder.progress import Advance

_ROWS = 32
"""At least any encoder's margin, and a multiple of PROBE_STRIDE."""
_COLUMNS = 250
"""Not a power of two, so that a patch's planes do not fall on the same cache sets."""
_TOLERANCE_SIGMA = 48 / PROBE_STRIDE


def whole_planes(examples: Examples, stored: Tensor) -> np.ndarray:
    """float32 [channels, height, width] from the `stored` latents [pixels, K] of a capture surveyed whole."""
    planes = stored.T.reshape(-1, *examples.survey.size).cpu().numpy()
    return planes if examples.chroma is None else np.concatenate([planes, examples.chroma])


class LatentStream:
    """Strips float32 [channels, rows, width] of the stored latents, then chroma."""

    def __init__(
        self, photos: Photos, examples: Examples, preset: Preset, encoder: Encoder, whitening: Whitening
    ) -> None:
        self._photos, self._examples, self._preset = photos, examples, preset
        self._encoder, self._whitening = encoder, whitening
        self._margin = features.MARGIN + encoder.margin
        self._probes: list[np.ndarray] = []

    def strips(self, advance: Advance) -> Iterator[np.ndarray]:
        projection = self._examples.projection
        chroma: deque[np.ndarray] = deque()

        def components() -> Iterator[np.ndarray]:
            for strip in self._photos.strips(_ROWS):
                if projection.signals.color == "luminance":
                    chroma.append(projection.signals.chroma(strip))
                yield projection(strip)

        for index, around in enumerate(with_halo(components(), self._margin)):
            latents = self._encode(around, index * _ROWS)
            self._probes.append(latents[:, ::PROBE_STRIDE, ::PROBE_STRIDE].copy())
            yield np.concatenate([latents, chroma.popleft()]) if chroma else latents
            if index % 8 == 0:
                release_freed_memory()
            advance(index * _ROWS / self._photos.height)

    def _encode(self, around: np.ndarray, top: int) -> np.ndarray:
        lighting, width, margin = self._examples.lighting, self._photos.width, 2 * self._margin
        rows = np.arange(top, top + around.shape[1] - margin)
        out = torch.empty(self._preset.latents, len(rows), width)
        matrix, offset = self._whitening.matrix, -self._whitening.matrix @ self._whitening.centre[:, None]

        @torch.no_grad()
        def fill(x: int) -> None:
            columns = np.arange(x, min(x + _COLUMNS, width))
            inputs = features_of(
                self._preset, lighting, around[:, :, x : x + _COLUMNS + margin], columns, rows
            )
            latents = self._encoder(
                self._encoder.shared(torch.from_numpy(inputs[..., None]).to(matrix.device))
            )[..., 0]
            out[:, :, x : x + _COLUMNS] = torch.addmm(offset, matrix, latents.flatten(1)).view_as(latents)

        thread_map(fill, range(0, width, _COLUMNS))
        return out.numpy()

    @torch.no_grad()
    def tolerance_map(self, field: Field) -> np.ndarray:
        """How the fit's error varies over the picture, every PROBE_STRIDE pixels, once `strips` has ended.

        `field` reads stored latents.
        """
        examples, survey, lighting = self._examples, self._examples.survey, self._examples.lighting
        columns, rows = (
            np.arange(0, lighting.width, PROBE_STRIDE),
            np.arange(0, lighting.height, PROBE_STRIDE),
        )
        planes = [np.concatenate(self._probes, axis=1), positions_at(self._preset, lighting, columns, rows)]
        inputs = torch.from_numpy(np.concatenate(planes)).flatten(1).to(examples.basis.device)
        targets = torch.from_numpy(examples.projection.signals.of(survey.probes)).flatten(2).transpose(0, 1)
        errors = np.empty(inputs.shape[1], np.float32)
        for zone, part in by_zone(lighting.zone_of(columns, rows[:, None]).ravel(), 512):
            signals = examples.to_signals @ field(inputs[:, part], examples.basis[zone, survey.probe_photos])
            errors[part] = (signals.cpu() - targets[..., part]).square().sum(1).mean(0).numpy()
        errors /= shade_of(targets[:, 0].mean(0), examples.white).square().numpy()
        return tolerances(blur(errors.reshape(len(rows), -1), _TOLERANCE_SIGMA))
