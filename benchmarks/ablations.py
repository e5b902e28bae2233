"""The NRF paper's ablations (its Table 1) and sweeps, on a scaled-down copy of the `paper` preset."""

import math
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import click
import numpy as np
import torch
from torch import Tensor

import rtifmt
from benchmarks import datasets, results
from benchmarks.datasets import Item
from rtifmt.quality.scores import Scores, score_pictures
from rtifmt_encoder.api import torch_settings
from rtifmt_encoder.nrf.encoders import ENCODERS
from rtifmt_encoder.nrf.field import damping
from rtifmt_encoder.nrf.fit import fit
from rtifmt_encoder.nrf.lighting import Lighting
from rtifmt_encoder.nrf.planes import encode_all
from rtifmt_encoder.presets import PRESETS, Preset
from rtifmt_encoder.progress import Progress

SMALL_SCALE = replace(PRESETS["paper"], hidden=(64,) * 4, encoder_width=16, epochs=2, learning_rate=4e-3)

ABLATIONS: dict[str, dict[str, Any]] = {
    "Proposed, RGB": {},
    "Proposed, luminance": {"color": "luminance"},
    "Fourier light (in memory)": {"fourier": True},
    "No pixel position": {"frequencies": ()},
    "PCA feature": {"encoder": "pca", "latents": 8, "components": 6, "chroma_components": 1},
    "No feature": {"encoder": "none", "latents": 1},
}
SWEEPS: dict[str, dict[str, Any]] = {
    **{f"K = {count:2}": {"latents": count} for count in (2, 4, 12)},
    **{f"{count} PCA components": {"components": count - 6} for count in (10, 30)},
    **{f"{count} lights": {"lights": count} for count in (20, 40, 60)},
}


class PcaEncoder:
    """The latents are the principal components themselves."""

    margin = reach = 0

    def __init__(
        self, inputs: int, width: int, latents: int, generator: torch.Generator, device: torch.device
    ) -> None:
        self.parameters: list[Tensor] = []

    def shared(self, features: Tensor) -> Tensor:
        return features

    def __call__(self, planes: Tensor) -> Tensor:
        return planes


class NoEncoder(PcaEncoder):
    def __call__(self, planes: Tensor) -> Tensor:
        return torch.zeros_like(planes[:1])


ENCODERS.update(pca=PcaEncoder, none=NoEncoder)


@dataclass(frozen=True)
class FourierLighting(Lighting):
    """Random Fourier features of the light's x and y, which the format cannot hold."""

    def basis(self, terms: int) -> Tensor:
        frequencies = np.random.default_rng(0).normal(0, 0.3, (2, terms // 2))
        phases = 2 * math.pi * self.zones[..., :2] @ frequencies
        features = np.concatenate([np.ones_like(phases[..., :1]), np.cos(phases) / 2, np.sin(phases) / 2], -1)
        return torch.tensor(features).float() / damping(terms)


def in_memory(train: rtifmt.Capture, test: rtifmt.Capture, preset: Preset) -> Scores:
    lighting = FourierLighting.of(train, preset)
    progress = Progress(dict.fromkeys(("reading", "studying", "training"), 1), None)
    with torch_settings():
        fitted = fit(train, lighting, preset, "rgb", 0, torch.device("cpu"), progress, None)
    examples, terms = fitted.trainer.examples, fitted.field.architecture.terms
    inputs = torch.cat([encode_all(fitted.encoder, examples), examples.positions], 1).T
    basis = replace(lighting, zones=test.lights[None]).basis(terms)[0] * damping(terms)
    with torch.no_grad():
        renders = [(255 * fitted.field(inputs, light[None])[0].T).round().byte() for light in basis]
    return score_pictures((render.reshape(*examples.survey.size, 3).numpy() for render in renders), test)


def measure(
    data: Path,
    item: Item,
    preset: Preset,
    color: str = "rgb",
    fourier: bool = False,
    lights: int = 80,
    **changes: Any,
) -> dict[str, float]:
    train, test = item.split(data)
    train, preset = train.select(range(lights)), replace(preset, **changes)
    # With fewer photos an epoch is shorter: every variant gets about the same number of steps.
    preset = replace(preset, epochs=round(preset.epochs * 80 / lights))
    if fourier:
        scores = in_memory(train, test, preset)
    else:
        with tempfile.TemporaryDirectory() as folder:
            scores = rtifmt.compare(
                rtifmt.encode(train, Path(folder, "out.nrti"), preset, color=color).path.read_bytes(), test
            )
    return {
        "psnr": scores.psnr,
        "ssim": scores.ssim or 0.0,
        "rmse": scores.rmse,
        "ciede2000": scores.ciede2000 or 0.0,
    }


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--full-scale", is_flag=True, help="The `paper` preset itself: about half an hour a run.")
@click.option(
    "--only", metavar="NAME", help="One capture, e.g. nrfsynth-Object5, not the three of the quick set."
)
@click.option("--jobs", default=1)
@click.option("--out", type=click.Path(path_type=Path), default=results.WORK)
def main(data: Path, full_scale: bool, only: str | None, jobs: int, out: Path) -> None:
    """DATA holds nrfsynth/. Rows already in OUT are not run again."""
    items = [
        item
        for item in datasets.ALL
        if item.dataset == "nrfsynth" and (item.name == only if only else item.quick)
    ]
    preset, variants = PRESETS["paper"] if full_scale else SMALL_SCALE, ABLATIONS | SWEEPS
    wanted = {
        (name, item.capture): partial(measure, data, item, preset, **changes)
        for item in items
        for name, changes in variants.items()
    }
    rows = results.fill(out / f"ablations{'-full' * full_scale}.csv", ("variant", "capture"), wanted, jobs)
    rows = [row for row in rows if (row["variant"], row["capture"]) in wanted]
    formats = {"psnr": ".2f", "ssim": ".3f", "rmse": ".4f", "ciede2000": ".2f"}
    lines = [
        [
            name,
            *(
                format(fmean(float(r[key]) for r in rows if r["variant"] == name), spec)
                for key, spec in formats.items()
            ),
        ]
        for name in variants
    ]
    print(results.markdown(["Variant", "Luma PSNR", "SSIM", "RMSE", "CIEDE2000"], lines))


if __name__ == "__main__":
    main()
