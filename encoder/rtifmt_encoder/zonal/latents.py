"""What the diffusion model learns from: the latents of moved copies of each OLAT and its reference."""

from dataclasses import dataclass
from typing import BinaryIO, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rtifmt.format.zonal import networks
from rtifmt.format.zonal.header import STRIDE
from rtifmt_decoder.lights import turned
from rtifmt_encoder.devices import bfloat16
from rtifmt_encoder.zonal.engine import TorchEngine
from rtifmt_encoder.zonal.frames import Frames, as_planes
from rtifmt_encoder.zonal.presets import Preset
from rtifmt_encoder.zonal.scratch import scratch_array
from rtifmt_encoder.zonal.session import Session

_DEGREES, _ZOOM, _SHIFT = 4.0, 0.05, 0.05
_SHADING = 0.25
"""The spread of the log of a smooth gain on each reference.

A subject that faces a side camera is lit from one side by Full On, and only such frames have back light.
The model must learn from them to light a photo that is lit from the front.
"""


@dataclass(frozen=True)
class Latents:
    pairs: np.ndarray
    """float16 [samples, 2, D, h, w]: an OLAT and its reference, as the encoder gives them."""
    lights: np.ndarray
    paired: np.ndarray
    mean: np.ndarray
    """[D]."""
    scale: float

    @classmethod
    def of(
        cls, frames: Frames, engine: TorchEngine, preset: Preset, session: Session, scratch: BinaryIO
    ) -> Self:
        network, rng, advance = (
            preset.architecture,
            session.rng("variants"),
            session.progress.stage("encoding"),
        )
        has_pair = frames.references[:, 0] >= 0
        # Only pairs teach what a photo's relighting is, so the others get half as many copies.
        olats = np.repeat(
            np.arange(len(has_pair)), np.where(has_pair, preset.variants, (preset.variants + 1) // 2)
        )
        size = [side + -side % network.multiple for side in frames.pictures.shape[1:3]]
        shape = (len(olats), 2, network.latents, size[0] // STRIDE, size[1] // STRIDE)
        pairs, lights = scratch_array(scratch, np.float16, shape), frames.lights[olats]
        for sample, olat in enumerate(olats):
            shown = [olat, frames.references[olat, sample % 2]][: 1 + int(has_pair[olat])]
            pictures = as_planes([frames.pictures[n] for n in shown], session.device)
            pictures, degrees = _moved(pictures, size, rng, float(preset.variants > 1))
            with torch.no_grad(), bfloat16(session.device):
                pairs[sample, : len(shown)] = (
                    networks.encode(engine, network, pictures)[0].half().cpu().numpy()
                )
            lights[sample] = turned(lights[sample], degrees)
            advance((sample + 1) / len(olats))
        some = pairs[:: len(pairs) // 200 + 1, 0].astype(np.float32)
        mean = some.mean((0, 2, 3)).astype(np.float16).astype(np.float32)
        scale = float(np.float16(np.sqrt(some.var((0, 2, 3)).mean()) + 1e-4))
        return cls(pairs, lights, has_pair[olats], mean, scale)


def _moved(
    pictures: Tensor, size: list[int], rng: np.random.Generator, amount: float
) -> tuple[Tensor, float]:
    """An OLAT and any reference, moved alike onto a frame of `size`, and the degrees that they turned by."""
    height, width = pictures.shape[2:]
    angle, zoom, x, y = amount * rng.normal(size=4) * (np.radians(_DEGREES), _ZOOM, _SHIFT, _SHIFT)
    cosine, sine = np.exp(zoom) * np.cos(angle), np.exp(zoom) * np.sin(angle)
    # The grid's y points down, so that this samples a picture turned anticlockwise.
    matrix = np.array([[cosine, -sine], [sine, cosine]]) * size[::-1] / [[width], [height]]
    theta = pictures.new_tensor(np.column_stack([matrix, [x, y]]))[None]
    grid = functional.affine_grid(theta, [1, 3, *size], align_corners=False).expand(len(pictures), -1, -1, -1)
    moved = functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)
    if len(moved) > 1:
        logs = pictures.new_tensor(amount * rng.normal(0, _SHADING, (1, 1, 3, 3)))
        moved[1] *= functional.interpolate(logs.exp(), size, mode="bilinear", align_corners=True)[0]
    return moved.clamp_(0, 1).contiguous(memory_format=torch.channels_last), float(np.degrees(angle))
