"""What a file's header says, as plain values."""

from typing import Any

from rtifmt.format.container import VERSION, Container
from rtifmt.format.reader import Reader
from rtifmt.format.source import Sourceable


def describe(source: Sourceable) -> dict[str, Any]:
    container = Container(source)
    header = Reader(container).header
    container.check_whole()
    return {
        "version": VERSION,
        "width": header.width,
        "height": header.height,
        "bytes": container.size,
        "bpp": 8 * container.size / (header.width * header.height),
        "color": header.color,
        "depth": header.depth,
        "levels": header.grid.depth + 1,
        "tile": header.tile,
        "latents": header.architecture.latents,
        "layers": [list(layer) for layer in header.architecture.layers],
        "activation": header.architecture.activation,
        "pixel_size_mm": header.pixel_size_mm,
        "icc_bytes": len(header.icc or b""),
        "metadata": dict(header.metadata),
        "writer": dict(header.writer),
        "held_out": list(header.held_out),
        "lights": [list(light) for light in header.lights],
    }
