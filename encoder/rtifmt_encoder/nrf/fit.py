"""The first half of encoding: from a capture to a trained encoder and field."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from rtifmt.capture.model import Capture
from rtifmt.capture.suspects import find_suspects
from rtifmt.format.header import Architecture, Layer
from rtifmt_encoder.memory import release_freed_memory
from rtifmt_encoder.nrf import features, teacher_inputs
from rtifmt_encoder.nrf.batches import Batches
from rtifmt_encoder.nrf.encoders import ENCODERS, Encoder
from rtifmt_encoder.nrf.examples import make_examples
from rtifmt_encoder.nrf.field import Field
from rtifmt_encoder.nrf.lighting import Lighting
from rtifmt_encoder.nrf.signals import Signals
from rtifmt_encoder.nrf.survey import survey
from rtifmt_encoder.nrf.training import Trainer
from rtifmt_encoder.presets import Preset
from rtifmt_encoder.progress import Progress

_DARK = 0.12
"""A 16-bit capture whose typical sample is below this is learned as its square root."""


@dataclass(frozen=True)
class Fit:
    trainer: Trainer
    encoder: Encoder
    field: Field


def fit(
    capture: Capture,
    lighting: Lighting,
    preset: Preset,
    color: str,
    seed: int,
    device: torch.device,
    progress: Progress,
    warn: Callable[[str], None] | None,
) -> Fit:
    """`warn` gets the photos that disagree with their lights; without it, they are not looked for."""
    rng, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    photos, kind = capture.photos, ENCODERS[preset.encoder]
    margin = max(teacher_inputs.MARGIN, features.MARGIN + kind.margin)
    surveyed, thumbnails = survey(photos, len(capture.lights), preset, margin, rng, progress.stage("reading"))
    if warn:
        for suspect in find_suspects(thumbnails, capture.lights, capture.names):
            warn(suspect.message)
    dark = photos.depth == 16 and float(np.median(thumbnails.mean(axis=0))) < _DARK
    del thumbnails
    release_freed_memory()

    signals = Signals("grey" if photos.channels == 1 else color, squared=dark)
    examples = make_examples(
        surveyed, signals, lighting, preset, generator, device, progress.stage("studying")
    )
    del surveyed
    release_freed_memory()
    sizes = zip((*preset.hidden, signals.count), preset.weight_terms, preset.bias_terms, strict=True)
    layers = tuple(Layer(*size) for size in sizes)
    architecture = Architecture(preset.latents, layers, preset.activation, preset.frequencies, lighting.z0)
    encoder = kind(examples.features.shape[1], preset.encoder_width, preset.latents, generator, device)
    field = Field.new(architecture, examples.mean_output(), generator)
    trainer = Trainer(examples, preset, Batches(examples, preset, rng), generator)
    trainer.train(encoder, field, progress.stage("training"))
    return Fit(trainer, encoder, field)
