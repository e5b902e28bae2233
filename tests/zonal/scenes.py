"""A small subject, a tiny preset, and packs with random weights."""

import io
from dataclasses import replace

import numpy as np
import trimesh

from rtifmt import zonal
from rtifmt.capture.spirals import sphere_points
from rtifmt.format.zonal.header import Architecture, PackHeader, Sampler
from rtifmt.format.zonal.networks import layers_of
from rtifmt.format.zonal.writer import write_pack
from rtifmt_encoder.zonal.presets import Preset, Schedule

SIMULATION = zonal.Simulation(size=48, expressions=1, facings=3, wobble=1)
TINY = Preset(
    "tiny",
    Architecture((8, 12, 16), 0, 4, 32, (24, 32), 1, 16, 9),
    Sampler(4, 0.0, False),
    side=48,
    critic=Schedule(8, 32, 3e-3, steps=20),
    autoencoder=Schedule(4, 48, 8e-3, steps=300),
    diffusion=Schedule(16, 48, 6e-3, steps=300),
    variants=4,
    vgg_weight=0,
)
ODD = Architecture((5, 6, 9), 1, 3, 7, (10, 11), 2, 6, 5)
PHOTO = np.random.default_rng(0).integers(40, 220, (8, 12, 3), np.uint8).repeat(4, 0).repeat(4, 1)


def write_mesh(path):
    """A ball with a nose."""
    ball = trimesh.creation.icosphere(3)
    ball.vertices *= 1 + 0.4 * np.exp(-12 * ((ball.vertices - (0, 0, 1)) ** 2).sum(1, keepdims=True))
    ball.export(path)
    return path


def random_pack(architecture=ODD, seed=0, **sampler):
    """Its frames are 48 x 32, and its lights cover the front."""
    rng, layers = np.random.default_rng(seed), {}
    for name, (outputs, size, inputs) in layers_of(architecture).items():
        weights = rng.normal(0, (size * size * inputs) ** -0.5, (outputs, size, size, inputs))
        layers[name] = {"weights": weights, "biases": rng.normal(0, 0.1, outputs)}
    layers["decoder.out"]["weights"] *= 0.5
    layers["decoder.out"]["biases"] += 0.5
    count = architecture.latents
    codes = {
        "codebook": rng.normal(size=(architecture.codes, count)),
        "mean": rng.normal(size=count),
        "scale": np.array([1.5]),
        "noise": rng.normal(size=(count, 32, 32)),
    }
    lights = tuple(map(tuple, sphere_points(40, 0).tolist()))
    header = PackHeader(48, 32, architecture, replace(Sampler(3, 0.7, False), **sampler), lights, 20)
    file = io.BytesIO()
    write_pack(file, header, codes, layers)
    return file.getvalue()
