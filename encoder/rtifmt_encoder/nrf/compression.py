"""The second half of encoding: from a trained encoder and field to the bytes of a file."""

import io
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import torch
from torch import Tensor

from rtifmt.capture.model import Capture
from rtifmt.format import weights, writer
from rtifmt.format.errors import ArgumentError
from rtifmt.format.grid import Grid
from rtifmt.format.header import Header
from rtifmt_encoder.nrf.analysis import Details
from rtifmt_encoder.nrf.coding import Coded, code
from rtifmt_encoder.nrf.field import Field
from rtifmt_encoder.nrf.fit import Fit
from rtifmt_encoder.nrf.latents import LatentStream, whole_planes
from rtifmt_encoder.nrf.levels import Squares, level_fields, network_count
from rtifmt_encoder.nrf.planes import encode_all
from rtifmt_encoder.nrf.rate_control import search_step
from rtifmt_encoder.nrf.refinement import refine
from rtifmt_encoder.nrf.sensitivity import GAIN, Sensitivity, Whitening
from rtifmt_encoder.nrf.weight_coding import field_of, quantised_layers
from rtifmt_encoder.progress import Progress

_ONE_TILE_SIDE = 640
_SCORED_PIXELS = 8192


def header_for(capture: Capture, fit: Fit, held_out: tuple[str, ...], settings: dict[str, str]) -> Header:
    """All but the step and the origin, which come from the latents."""
    photos, lighting, signals = (
        capture.photos,
        fit.trainer.examples.lighting,
        fit.trainer.examples.projection.signals,
    )
    tile = 1024 if max(photos.width, photos.height) <= _ONE_TILE_SIDE else 256
    return Header(
        photos.width,
        photos.height,
        fit.field.architecture,
        origin=(),
        tile=tile,
        color=signals.color,
        depth=photos.depth,
        squared=signals.squared,
        networks=network_count(Grid(photos.width, photos.height, tile)),
        z_low=lighting.z_low,
        z_dark=lighting.z_dark,
        lights=tuple((x, y, z) for x, y, z in capture.lights.tolist()),
        held_out=held_out,
        pixel_size_mm=capture.pixel_size_mm,
        icc=capture.icc,
        metadata=capture.metadata,
        writer=settings,
    )


class Compressor:
    def __init__(
        self, capture: Capture, fit: Fit, header: Header, scratch: BinaryIO, progress: Progress
    ) -> None:
        """Encodes every pixel, and keeps the wavelet's details in `scratch`."""
        self._trainer, self._field, self._progress = fit.trainer, fit.field, progress
        examples = fit.trainer.examples
        advance = progress.stage("encoding")
        latents = encode_all(fit.encoder, examples)
        sensitivity = Sensitivity.measure(fit.trainer, fit.field, latents)
        self._error, self._whitening = sensitivity.error, Whitening.of(fit.trainer, sensitivity, latents)
        self._tolerance = None
        if examples.survey.whole:
            stored = self._whitening(latents)
            if fit.trainer.preset.refining_steps:
                step = fit.trainer.preset.coarseness * self._error / GAIN
                for done in range(fit.trainer.preset.refining_rounds):
                    if done:
                        noise = torch.rand(stored.shape, generator=fit.trainer.generator) - 0.5
                        fit.trainer.tune(fit.field, self._whitening.undo(stored + 0.7 * step * noise))
                    stored = refine(
                        fit.trainer, self._whitening.absorbed(fit.field), stored, sensitivity, step, advance
                    )
            self._details = Details(header.grid, [whole_planes(examples, stored)], scratch)
        else:
            stream = LatentStream(capture.photos, examples, fit.trainer.preset, fit.encoder, self._whitening)
            self._details = Details(header.grid, stream.strips(advance), scratch)
            self._tolerance = stream.tolerance_map(self._whitening.absorbed(fit.field))
        self._header = replace(header, origin=self._details.origin)
        self._pixels = header.width * header.height
        self._squares = Squares.of(header.grid, fit.trainer.batches.rng)
        self._places = [
            np.concatenate(both) for both in zip(examples.places(), self._squares.places(), strict=True)
        ]

    def write(self, file: BinaryIO, bpp: float | None) -> float:
        """Returns the luma PSNR at the captured lights, measured on a sample of the pixels."""
        self._progress.stage("compressing")
        coded = self._choose_step(bpp)
        self._progress.stage("tuning")
        trainer, field, stored = self._trainer, self._field, self._stored(coded)
        trainer.tune(field, self._whitening.undo(stored))
        coarser = level_fields(trainer, field, self._whitening, self._squares, coded.latents[len(stored) :])
        networks = self._networks([field, *coarser], coded)
        writer.write(file, coded.header, [weights.pack(layers) for layers in networks], coded.tiles)
        errors = self._sample_errors(field_of(field, networks[0]), stored)
        luma = torch.einsum("s,lsp->lp", trainer.examples.to_signals[0], errors)
        return float(-10 * (luma.square().mean(1) + 1e-10).log10().mean())

    def _choose_step(self, bpp: float | None) -> Coded:
        preset = self._trainer.preset
        step = preset.coarseness * self._error / GAIN
        if bpp is not None:
            coded, reached = search_step(self._size_at, step, bpp, slope=-0.9, within=0.015)
            if abs(reached / bpp - 1) > 0.04:
                raise ArgumentError(
                    f"--bpp {bpp:g} is out of reach for this capture; the nearest is {reached:.3g}"
                )
            return coded
        if preset.target_psnr is None:
            return self._code_at(step)
        # Where the fit itself falls short of the target, steps below a fifth of its error buy nothing.
        allowed = 10 ** (-preset.target_psnr / 20)
        return search_step(
            self._error_at, allowed / GAIN, allowed, 0.5, 0.02, least=0.2 * self._error / GAIN
        )[0]

    def _code_at(self, step: float) -> Coded:
        header = replace(self._header, step=min(max(step, 1e-6), 1e6))
        return code(header, self._details, self._tolerance, *self._places)

    def _size_at(self, step: float) -> tuple[Coded, float]:
        coded, trial = self._code_at(step), io.BytesIO()
        network = weights.pack(self._networks([self._field], coded)[0])
        writer.write(trial, coded.header, [network] * coded.header.networks, coded.tiles)
        return coded, 8 * trial.tell() / self._pixels

    def _error_at(self, step: float) -> tuple[Coded, float]:
        coded = self._code_at(step)
        errors = self._sample_errors(self._whitening.absorbed(self._field), self._stored(coded))
        return coded, float((errors.square().mean((1, 2)) + 1e-10).log().mean().mul(0.5).exp())

    def _stored(self, coded: Coded) -> Tensor:
        """The decoded latents of the training pixels."""
        tolerance = self._trainer.tolerance
        return torch.from_numpy(coded.latents[: len(tolerance)]).to(tolerance.device)

    def _networks(self, fields: list[Field], coded: Coded) -> list[list[weights.LayerWeights]]:
        absorbed = [self._whitening.absorbed(field) for field in fields]
        squares = Sensitivity.measure(self._trainer, absorbed[0], self._stored(coded)).weights
        return [quantised_layers(field, squares, coded.header.step, self._pixels) for field in absorbed]

    def _sample_errors(self, field: Field, stored: Tensor) -> Tensor:
        """[photos, RGB or one signal, pixels] errors in the samples of some training pixels."""
        trainer, examples = self._trainer, self._trainer.examples
        pixels, photos = (
            np.arange(0, len(stored), len(stored) // _SCORED_PIXELS | 1),
            np.arange(examples.captured),
        )
        parts = []
        for part, misses in trainer.captured_misses(field, stored, pixels, photos):
            errors = trainer.in_samples(misses)
            if examples.projection.signals.squared:
                roots = trainer.in_samples(
                    examples.targets[pixels[part], : len(photos)].permute(1, 2, 0).float()
                )
                errors *= 2 * roots + errors
            parts.append(errors)
        return torch.cat(parts, 2)
