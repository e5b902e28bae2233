"""Generative relighting from a few monitors and cameras (docs/zonal.md). Names are resolved on first use."""

from typing import TYPE_CHECKING

from rtifmt.lazy import resolver

if TYPE_CHECKING:
    from rtifmt.capture.zonal.prepare import prepare
    from rtifmt.interop.patterns import patterns
    from rtifmt.interop.relit import relight
    from rtifmt_decoder.zonal.pack import Pack, open
    from rtifmt_decoder.zonal.portrait import Portrait
    from rtifmt_encoder.zonal.baking import bake
    from rtifmt_encoder.zonal.presets import PRESETS
    from rtifmt_encoder.zonal.simulation.api import simulate
    from rtifmt_encoder.zonal.simulation.settings import Simulation
    from rtifmt_encoder.zonal.training import train

__all__ = [
    "PRESETS",
    "Pack",
    "Portrait",
    "Simulation",
    "bake",
    "open",
    "patterns",
    "prepare",
    "relight",
    "simulate",
    "train",
]

_HOMES = {
    "PRESETS": "rtifmt_encoder.zonal.presets",
    "Pack": "rtifmt_decoder.zonal.pack",
    "Portrait": "rtifmt_decoder.zonal.portrait",
    "Simulation": "rtifmt_encoder.zonal.simulation.settings",
    "bake": "rtifmt_encoder.zonal.baking",
    "open": "rtifmt_decoder.zonal.pack",
    "patterns": "rtifmt.interop.patterns",
    "prepare": "rtifmt.capture.zonal.prepare",
    "relight": "rtifmt.interop.relit",
    "simulate": "rtifmt_encoder.zonal.simulation.api",
    "train": "rtifmt_encoder.zonal.training",
}

__getattr__ = resolver(__name__, _HOMES, "zonal")


def __dir__() -> list[str]:
    return list(__all__)
