"""Checks of what callers pass to `Image`. The kernels check no bounds, so everything is checked here."""

import math
from collections.abc import Sequence
from numbers import Integral, Real

import numpy as np
import numpy.typing as npt

from rtifmt.format.errors import ArgumentError
from rtifmt.format.grid import Box, Grid

MAX_SCALE = 64
_DTYPES = (np.uint8, np.uint16, np.float32)


def check_number(name: str, value: object, low: float, high: float) -> float:
    if not isinstance(value, Real) or value < low or not value <= high:
        raise ArgumentError(f"{name} must be a number from {low:g} to {high:g}; got {value!r:.60}")
    return float(value)


def check_count(name: str, value: object, most: int) -> int:
    if not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise ArgumentError(f"{name} must be an integer from 1 to {most}; got {value!r:.60}")
    return int(value)


def check_level(grid: Grid, level: object) -> int:
    if not isinstance(level, Integral) or not 0 <= int(level) <= grid.depth:
        raise ArgumentError(f"level must be an integer from 0 to {grid.depth}; got {level!r}")
    return int(level)


def check_region(grid: Grid, region: Sequence[int] | None, level: int) -> Box:
    whole = grid.whole(level)
    if region is None:
        return whole
    values = list(region) if np.iterable(region) else []
    if len(values) != 4 or not all(isinstance(value, Integral) for value in values):
        raise ArgumentError(f"a region must be four integers x, y, width, height; got {region!r}")
    box = Box(*map(int, values))
    if min(box.width, box.height) < 1 or box.overlap(whole) != box:
        raise ArgumentError(
            f"the region {','.join(map(str, box))} is empty or reaches outside level {level}, "
            f"which is {whole.width}x{whole.height}"
        )
    return box


def check_threads(threads: object) -> int | None:
    if threads is None:
        return None
    if not isinstance(threads, Integral) or int(threads) < 1:
        raise ArgumentError(f"threads must be a positive integer; got {threads!r}")
    return int(threads)


def check_scale(scale: object, level: int) -> float:
    if not isinstance(scale, Real) or not 1 <= float(scale) <= MAX_SCALE:
        raise ArgumentError(
            f"scale must be a number from 1 to {MAX_SCALE} (use level to shrink); got {scale!r}"
        )
    if scale != 1 and level:
        raise ArgumentError("scale enlarges level 0; it cannot be combined with another level")
    return float(scale)


def picture_for(box: Box, scale: float, out: np.ndarray | None, dtype: npt.DTypeLike | None) -> np.ndarray:
    """`out`, checked, or a new array, for the picture of `box`."""
    shape = (math.floor(box.height * scale + 0.5), math.floor(box.width * scale + 0.5), 3)
    if out is not None and not (isinstance(out, np.ndarray) and out.shape == shape and out.flags.writeable):
        raise ArgumentError(f"out must be a writable array of shape {shape}")
    try:
        kind = np.dtype(dtype if dtype is not None else np.uint8 if out is None else out.dtype)
    except TypeError as error:
        raise ArgumentError(f"{dtype!r} is not a dtype") from error
    if kind not in _DTYPES or (out is not None and out.dtype != kind):
        raise ArgumentError("the dtype must be uint8, uint16 or float32, and that of out where it is given")
    try:
        return np.empty(shape, kind) if out is None else out
    except MemoryError as error:
        raise ArgumentError(
            f"a {shape[1]}x{shape[0]} picture does not fit in memory; ask for a region or a coarser level"
        ) from error
