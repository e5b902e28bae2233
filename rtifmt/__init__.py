"""The file format and codec for relightable images.

Names are resolved on first use, so that importing costs nothing and decoding never imports torch.
"""

from typing import TYPE_CHECKING

from rtifmt import zonal
from rtifmt.format.errors import (
    ArgumentError,
    CaptureError,
    CoverageWarning,
    Error,
    FormatError,
    MissingExtraError,
    OutputError,
)
from rtifmt.lazy import resolver

if TYPE_CHECKING:
    from rtifmt.capture.load import load_capture
    from rtifmt.capture.model import Capture
    from rtifmt.capture.options import CaptureOptions
    from rtifmt.interop.export import export
    from rtifmt.quality.evaluate import compare, evaluate
    from rtifmt_decoder.environment import Environment
    from rtifmt_decoder.image import Image, open
    from rtifmt_decoder.lights import light_from_angles
    from rtifmt_encoder.api import encode
    from rtifmt_encoder.batch.api import encode_collection
    from rtifmt_encoder.presets import PRESETS, Preset

__all__ = [
    "PRESETS",
    "ArgumentError",
    "Capture",
    "CaptureError",
    "CaptureOptions",
    "CoverageWarning",
    "Environment",
    "Error",
    "FormatError",
    "Image",
    "MissingExtraError",
    "OutputError",
    "Preset",
    "compare",
    "encode",
    "encode_collection",
    "evaluate",
    "export",
    "light_from_angles",
    "load_capture",
    "open",
    "zonal",
]

_HOMES = {
    "Capture": "rtifmt.capture.model",
    "CaptureOptions": "rtifmt.capture.options",
    "Environment": "rtifmt_decoder.environment",
    "Image": "rtifmt_decoder.image",
    "PRESETS": "rtifmt_encoder.presets",
    "Preset": "rtifmt_encoder.presets",
    "compare": "rtifmt.quality.evaluate",
    "encode": "rtifmt_encoder.api",
    "encode_collection": "rtifmt_encoder.batch.api",
    "evaluate": "rtifmt.quality.evaluate",
    "export": "rtifmt.interop.export",
    "light_from_angles": "rtifmt_decoder.lights",
    "load_capture": "rtifmt.capture.load",
    "open": "rtifmt_decoder.image",
}


__getattr__ = resolver(__name__, _HOMES, "encode")


def __dir__() -> list[str]:
    return list(__all__)
