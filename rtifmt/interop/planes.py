"""What every classic RTI format comes down to: 8-bit planes, summed under weights that follow the light."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rtifmt.capture.photofile import MAX_PIXELS
from rtifmt.format import fields, srgb
from rtifmt.format.jit import kernel
from rtifmt.format.threads import thread_map, usable_cores

MAX_FACTOR = 1e9
"""The largest scale or bias that a file may state. Sums then stay finite in float32."""

Weights = Callable[[np.ndarray], np.ndarray]
"""From unit lights [N, 3] to float [N, planes, 3]: what one unit of a plane adds to R, G and B on 0..255."""

_RUN = 256
_CURVE_STEPS = 64
"""Entries of the output curve for each 8-bit level: enough for the steep foot of the sRGB curve."""
_JPEG_PIXELS_A_BYTE = 512
"""No Huffman-coded JPEG spends less than a bit on a block of 64 pixels."""


@dataclass(frozen=True)
class Planes:
    width: int
    height: int
    size_bytes: int
    strips: Callable[[int], Iterator[np.ndarray]]
    """From a number of rows to uint8 [rows, width, planes] strips, from the top; the last may be shorter."""
    weights: Weights
    scale: np.ndarray
    offset: np.ndarray
    """[planes] each: a plane's value is its byte * scale + offset."""
    mean: Callable[[np.ndarray], np.ndarray] | None = None
    """From unit lights [N, 3] to the colour [N, 3] that the planes add to."""
    tinted: bool = False
    """Whether three more planes follow: a colour that multiplies the sum, 255 standing for 1."""
    linear: bool = False
    pixel_size_mm: float | None = None
    icc: bytes | None = None


@dataclass(frozen=True)
class Renderings:
    """The pictures that `planes` give under unit `lights` [N, 3], as a capture's `Photos`."""

    planes: Planes
    lights: np.ndarray
    channels = 3
    depth = 8

    @property
    def width(self) -> int:
        return self.planes.width

    @property
    def height(self) -> int:
        return self.planes.height

    def select(self, indices: Sequence[int]) -> Self:
        return replace(self, lights=self.lights[list(indices)])

    def strips(self, rows: int) -> Iterator[np.ndarray]:
        planes, lights = self.planes, self.lights.astype(np.float64)
        weights = planes.weights(lights)
        base = np.einsum("npc,p->nc", weights, planes.offset) + (planes.mean(lights) if planes.mean else 0)
        factors = np.ascontiguousarray(weights * planes.scale[:, None], np.float32)
        ramp = (np.arange(255 * _CURVE_STEPS + 1) + 0.5) / (255 * _CURVE_STEPS)
        curve = np.rint(255 * srgb.from_linear(ramp)).astype(np.uint8) if planes.linear else _NO_CURVE
        for strip in planes.strips(rows):
            yield _render(strip, factors, np.ascontiguousarray(base, np.float32), planes.tinted, curve)


_NO_CURVE = np.empty(0, np.uint8)


def for_each_channel(design: np.ndarray) -> np.ndarray:
    """Weights [N, 3 terms, 3] from `design` [N, terms], for all red planes, then green, then blue."""
    return np.einsum("nt,cd->nctd", design, np.eye(3)).reshape(len(design), -1, 3)


def for_all_channels(design: np.ndarray) -> np.ndarray:
    """Weights [N, terms, 3] from `design` [N, terms], for planes of luminance."""
    return np.repeat(design[:, :, None], 3, axis=2)


def picture_size(width: object, height: object) -> tuple[int, int]:
    size = fields.integer(width, "the width", 1, 1 << 20), fields.integer(height, "the height", 1, 1 << 20)
    if size[0] * size[1] > MAX_PIXELS:
        raise ValueError(f"{width}x{height} pixels are over the limit of {MAX_PIXELS // 10**6} MP")
    return size


def check_compressed_size(what: str, size_bytes: int, width: int, height: int) -> None:
    """Refuse a few bytes that claim a huge picture, before memory is set aside for it."""
    if size_bytes * _JPEG_PIXELS_A_BYTE < width * height:
        raise ValueError(f"{what} is too short to hold {width}x{height} pixels")


def _render(
    strip: np.ndarray, factors: np.ndarray, base: np.ndarray, tinted: bool, curve: np.ndarray
) -> np.ndarray:
    rows, width, count = strip.shape
    pixels = np.require(strip, requirements=["C", "W"]).reshape(-1, count)
    out = np.empty((len(base), len(pixels) * 3), np.uint8)
    share = max(1 << 14, -(-len(pixels) // usable_cores()))

    def job(start: int) -> None:
        _sum_planes(pixels, start, min(start + share, len(pixels)), factors, base, tinted, curve, out)

    thread_map(job, range(0, len(pixels), share))
    return out.reshape(len(base), rows, width, 3)


@kernel
def _sum_planes(
    pixels: np.ndarray,
    start: int,
    stop: int,
    factors: np.ndarray,
    base: np.ndarray,
    tinted: bool,
    curve: np.ndarray,
    out: np.ndarray,
) -> None:
    """Light `pixels` [M, planes] from `start` to `stop` into `out` [N, 3 M], a cache-sized run at a time."""
    lights, count, _ = factors.shape
    values = np.zeros((pixels.shape[1], _RUN), np.float32)
    sums = np.zeros((3, _RUN), np.float32)
    levels = np.zeros((3, _RUN), np.uint8)
    zero, half, white = np.float32(0), np.float32(0.5), np.float32(255)
    for first in range(start, stop, _RUN):
        length = min(_RUN, stop - first)
        for i in range(length):
            for p in range(pixels.shape[1]):
                values[p, i] = pixels[first + i, p]
        for n in range(lights):
            for c in range(3):
                for i in range(length):
                    sums[c, i] = base[n, c]
                for p in range(count):
                    factor = factors[n, p, c]
                    if factor != 0:
                        for i in range(length):
                            sums[c, i] += factor * values[p, i]
                if tinted:
                    for i in range(length):
                        sums[c, i] *= values[count + c, i] / white
                if len(curve):
                    for i in range(length):
                        levels[c, i] = curve[int(min(max(sums[c, i], zero), white) * _CURVE_STEPS)]
                else:
                    for i in range(length):
                        levels[c, i] = np.int32(min(max(sums[c, i], zero), white) + half)
            run = out[n, 3 * first : 3 * (first + length)]
            for i in range(length):
                run[3 * i], run[3 * i + 1], run[3 * i + 2] = levels[0, i], levels[1, i], levels[2, i]
