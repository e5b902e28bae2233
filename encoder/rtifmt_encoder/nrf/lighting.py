"""The directions that a field is trained on: the captured ones, and others spread between them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from rtifmt.capture.model import Capture, unit
from rtifmt.capture.spirals import spiral
from rtifmt.format.light_basis import harmonics
from rtifmt_encoder.nrf.interpolation import spacing
from rtifmt_encoder.presets import Preset

_ZONES = 6
"""Near lights are taken as directional within each of this many zones across and down the picture."""


@dataclass(frozen=True)
class Lighting:
    captured: Tensor
    """[N, 3] unit directions at the picture's centre."""
    between: Tensor
    """[V, 3], covering everything that a decoder can ask of the network."""
    remoteness: Tensor
    """[V]: 0 among the captured lights, rising to 1 far from all of them."""
    zones: np.ndarray
    """[Z, N + V, 3]: both kinds of direction, as each zone of the picture sees them."""
    width: int
    height: int
    z0: float
    z_low: float
    z_dark: float

    @classmethod
    def of(cls, capture: Capture, preset: Preset) -> Self:
        captured = torch.tensor(capture.lights)
        lowest = float(captured[:, 2].min())
        z_low = max(lowest - 0.1, min(lowest, 0.02)) if lowest > -0.7 else -1.0
        if preset.hemispherical:
            z_low = max(z_low, 0.02)  # on the horizon, these harmonics lose the azimuth
        count = round(preset.between_lights * max(1 - z_low, 1)) if preset.between else 0
        z = 1 - (np.arange(count) + 0.5) / (count - 0.5) * (1 - z_low)
        between = torch.tensor(spiral(z, first=0.5)).float()
        gaps = torch.cdist(between, captured).min(1).values / spacing(captured)
        width, height = capture.photos.width, capture.photos.height
        zones = torch.cat([captured, between]).numpy()[None]
        if capture.positions is not None:
            radius = np.linalg.norm(capture.positions, axis=1).mean()
            positions = np.concatenate([capture.positions, between.numpy() * radius])
            centres = (np.arange(_ZONES) + 0.5) / _ZONES - 0.5
            zones = np.stack(
                [unit(positions - (u * width, -v * height, 0)) for v in centres for u in centres]
            )
        z0 = 0.0 if preset.hemispherical else min(max(z_low - 0.15, -1.0), 0.0)
        z_dark = min(z_low - 0.25, -0.15)
        return cls(captured, between, (gaps - 1.3).clamp(0, 1), zones, width, height, z0, z_low, z_dark)

    def zone_of(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        side = math.isqrt(len(self.zones))
        return ys * side // self.height * side + xs * side // self.width

    def basis(self, terms: int) -> Tensor:
        """float32 [Z, N + V, terms]."""
        return torch.tensor(harmonics(self.zones, terms, self.z0, self.z_low)).float()
