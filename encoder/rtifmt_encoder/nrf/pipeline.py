"""From a capture to the bytes of an `.nrti` file."""

import io
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np
import torch

from rtifmt.capture.model import Capture
from rtifmt.capture.suspects import find_suspects
from rtifmt.format import weights, writer
from rtifmt.format.errors import ArgumentError
from rtifmt.format.grid import Grid
from rtifmt.format.header import Architecture, Header, Layer
from rtifmt_encoder.nrf import teacher_inputs
from rtifmt_encoder.nrf.analysis import Details
from rtifmt_encoder.nrf.batches import Batches
from rtifmt_encoder.nrf.coding import Coded, code
from rtifmt_encoder.nrf.examples import make_examples
from rtifmt_encoder.nrf.latents import LatentStream, whole_planes
from rtifmt_encoder.nrf.levels import Squares, level_fields, network_count
from rtifmt_encoder.nrf.lighting import Lighting
from rtifmt_encoder.nrf.networks import Field, PixelEncoder
from rtifmt_encoder.nrf.rate_control import search_step
from rtifmt_encoder.nrf.sensitivity import GAIN, Sensitivity, Whitening, field_of, quantised_layers
from rtifmt_encoder.nrf.signals import Signals
from rtifmt_encoder.nrf.survey import Survey, fits_whole, survey
from rtifmt_encoder.nrf.training import Trainer, encode_all
from rtifmt_encoder.presets import Preset
from rtifmt_encoder.progress import Progress, Report

_ONE_TILE_SIDE = 640
_DARK_MEAN = 0.12


@dataclass(frozen=True)
class Settings:
    preset: Preset
    color: str
    bpp: float | None
    seed: int
    device: torch.device
    held_out: tuple[str, ...]
    writer: dict[str, str]


def encode_capture(
    capture: Capture,
    settings: Settings,
    file: BinaryIO,
    scratch: BinaryIO,
    report: Report | None,
    warn: Callable[[str], None],
) -> float:
    """Write the file. Returns the luma PSNR at the captured lights, measured on a sample of the pixels."""
    photos, preset, device = capture.photos, settings.preset, settings.device
    rng, generator = np.random.default_rng(settings.seed), torch.Generator().manual_seed(settings.seed)
    progress = Progress(_costs(capture, preset), report)
    surveyed = survey(
        photos, len(capture.lights), preset.samples, teacher_inputs.MARGIN, rng, progress.stage("reading")
    )
    for suspect in find_suspects(surveyed.thumbnails, capture.lights, capture.names):
        warn(suspect.message)

    lighting, signals = Lighting.of(capture), _signals(capture, surveyed, settings.color)
    header = _header(capture, settings, lighting, signals)
    examples = make_examples(
        surveyed, signals, lighting, preset, generator, device, progress.stage("studying")
    )
    encoder = PixelEncoder(
        examples.features.shape[1], preset.encoder_width, preset.latents, generator, device
    )
    field = Field.new(header.architecture, generator, device)
    trainer = Trainer(examples, preset, Batches(examples, preset, rng), generator)
    trainer.train(encoder, field, progress.stage("training"))

    latents = encode_all(encoder, examples)
    sensitivity = Sensitivity.measure(trainer, field, latents)
    whitening = Whitening.of(trainer, sensitivity, latents)
    stream = LatentStream(photos, examples, preset, encoder, whitening)
    advance = progress.stage("encoding")
    strips: Iterable[np.ndarray] = (
        [whole_planes(examples, whitening(latents))] if surveyed.whole else stream.strips(advance)
    )
    details = Details(header.grid, strips, scratch)
    tolerance = None if surveyed.whole else stream.tolerance_map(whitening.absorbed(field))

    progress.stage("compressing")
    squares = Squares.of(header.grid, rng)
    xs, ys = (np.concatenate(both) for both in zip(examples.places(), squares.places(), strict=True))
    pixels = photos.width * photos.height

    def code_at(step: float) -> Coded:
        return code(
            replace(header, step=min(max(step, 1e-6), 1e6), origin=details.origin), details, tolerance, xs, ys
        )

    def stored_layers(fields: list[Field], coded: Coded) -> list[list[weights.LayerWeights]]:
        stored = torch.from_numpy(coded.latents[: len(latents)]).to(device)
        absorbed = [whitening.absorbed(each) for each in fields]
        squares = Sensitivity.measure(trainer, absorbed[0], stored).weights
        return [quantised_layers(each, squares, coded.header.step, pixels) for each in absorbed]

    def size_at(step: float) -> tuple[Coded, float]:
        coded, trial = code_at(step), io.BytesIO()
        writer.write(
            trial,
            coded.header,
            [weights.pack(stored_layers([field], coded)[0])] * header.networks,
            coded.tiles,
        )
        return coded, 8 * trial.tell() / pixels

    step = preset.coarseness * sensitivity.error / GAIN
    if settings.bpp is None:
        coded = code_at(step)
    else:
        coded, reached = search_step(size_at, step, settings.bpp, slope=-0.9, within=0.015)
        if abs(reached / settings.bpp - 1) > 0.04:
            raise ArgumentError(
                f"--bpp {settings.bpp:g} is out of reach for this capture; the nearest is {reached:.3g}"
            )

    progress.stage("tuning")
    stored = torch.from_numpy(coded.latents[: len(latents)]).to(device)
    trainer.tune(field, whitening.undo(stored))
    coarser = level_fields(trainer, field, whitening, squares, coded.latents[len(latents) :])
    networks = stored_layers([field, *coarser], coded)
    writer.write(file, coded.header, [weights.pack(layers) for layers in networks], coded.tiles)
    return _captured_psnr(trainer, field_of(field, networks[0]), stored)


def _costs(capture: Capture, preset: Preset) -> dict[str, float]:
    """Rough seconds on two cores."""
    photos, count = capture.photos, len(capture.lights)
    megapixels = photos.width * photos.height / 1e6
    streamed = 0 if fits_whole(photos, count, preset.samples) else megapixels
    return {
        "reading": megapixels * count / 400,
        "studying": 1 + preset.teacher_steps / 250,
        "training": preset.steps * preset.patches / 25_000,
        "encoding": streamed * (0.25 + count / 300),
        "compressing": megapixels / 10,
        "tuning": preset.tuning_steps / (200 if streamed else 700),
    }


def _signals(capture: Capture, surveyed: Survey, color: str) -> Signals:
    dark = capture.photos.depth == 16 and float(np.median(surveyed.thumbnails.mean(axis=0))) < _DARK_MEAN
    return Signals("grey" if capture.photos.channels == 1 else color, squared=dark)


def _header(capture: Capture, settings: Settings, lighting: Lighting, signals: Signals) -> Header:
    """All but the step and the origin, which come from the latents."""
    preset, photos = settings.preset, capture.photos
    sizes = zip((*preset.hidden, signals.count), preset.weight_terms, preset.bias_terms, strict=True)
    layers = tuple(Layer(*each) for each in sizes)
    tile = 1024 if max(photos.width, photos.height) <= _ONE_TILE_SIDE else 256
    return Header(
        photos.width,
        photos.height,
        Architecture(preset.latents, layers, "relu", preset.frequencies, lighting.z0),
        origin=(),
        tile=tile,
        color=signals.color,
        depth=photos.depth,
        squared=signals.squared,
        networks=network_count(Grid(photos.width, photos.height, tile)),
        z_low=lighting.z_low,
        z_dark=lighting.z_dark,
        lights=tuple((x, y, z) for x, y, z in capture.lights.tolist()),
        held_out=settings.held_out,
        pixel_size_mm=capture.pixel_size_mm,
        icc=capture.icc,
        metadata=capture.metadata,
        writer=settings.writer,
    )


def _captured_psnr(trainer: Trainer, field: Field, stored: torch.Tensor) -> float:
    pixels = np.arange(0, len(stored), len(stored) // 8192 | 1)
    photos = np.arange(trainer.examples.captured)
    total = sum(
        misses[:, 0].square().sum(1) for _, misses in trainer.captured_misses(field, stored, pixels, photos)
    )
    return float(
        np.mean([-10 * math.log10(error / len(pixels) + 1e-10) for error in torch.as_tensor(total).tolist()])
    )
