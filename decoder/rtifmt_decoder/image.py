"""An open relightable image."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import numpy.typing as npt

from rtifmt.format.container import Container
from rtifmt.format.errors import ArgumentError
from rtifmt.format.light_basis import unit_light
from rtifmt.format.reader import Reader
from rtifmt.format.source import Sourceable
from rtifmt_decoder import arguments
from rtifmt_decoder.lights import full_turn, light_from_angles
from rtifmt_decoder.relighter import Relighter


class Image:
    """Safe to share between threads, and to use after a fork."""

    def __init__(self, source: Sourceable, cache_mb: float = 320) -> None:
        if not isinstance(cache_mb, Real) or not 0 <= cache_mb < 1e9:
            raise ArgumentError(f"cache_mb must be a number of megabytes; got {cache_mb!r}")
        self._reader = Reader(Container(source))
        self._relighter = Relighter(self._reader, int(cache_mb * 1e6))
        self.name = self._reader.container.name
        self.file_size = self._reader.container.size
        self.header = self._reader.header
        self.width, self.height = self.header.width, self.header.height
        self.levels = self._reader.grid.depth + 1
        """Level 0 is full size; each next one halves it, down to one pixel."""
        self.lights = np.array(self.header.lights, np.float32).reshape(-1, 3)
        """float32 [N, 3]: the unit directions of the photos that the file was trained on."""
        self.metadata: Mapping[str, str] = dict(self.header.metadata)
        self.pixel_size_mm = self.header.pixel_size_mm
        self.icc = self.header.icc
        self.depth = self.header.depth

    def __repr__(self) -> str:
        return f"<rtifmt.Image {self.name!r} {self.width}x{self.height}, {len(self.lights)} lights>"

    def size(self, level: int = 0) -> tuple[int, int]:
        """Width and height of `level`."""
        return self._reader.grid.size(arguments.check_level(self._reader.grid, level))

    def render(
        self,
        light: Sequence[float] | np.ndarray,
        region: Sequence[int] | None = None,
        level: int = 0,
        out: np.ndarray | None = None,
        threads: int | None = None,
        *,
        dtype: npt.DTypeLike | None = None,
        scale: float = 1,
    ) -> np.ndarray:
        """The picture under `light` (x right, y up, z towards the camera; any length), as [H, W, 3].

        `region` is x, y, width, height in the pixels of `level`. `dtype` is uint8 (the default), uint16 or
        float32 (0..1), all display-encoded. `scale` above 1 samples the field between the pixels.
        """
        grid = self._reader.grid
        level = arguments.check_level(grid, level)
        box = arguments.check_region(grid, region, level)
        scale, threads = arguments.check_scale(scale, level), arguments.check_threads(threads)
        direction = unit_light(light)
        result = arguments.picture_for(box, scale, out, dtype)
        dense = (
            result
            if result.flags.c_contiguous and result.flags.aligned
            else np.empty(result.shape, result.dtype)
        )
        if scale == 1:
            self._relighter.render(direction, box, level, dense, threads)
        else:
            self._relighter.render_enlarged(direction, box, dense, threads)
        if dense is not result:
            result[...] = dense
        return result

    def sweep(
        self, frames: int = 48, elevation: float = 35, azimuth: float = 135, **options: Any
    ) -> Iterator[np.ndarray]:
        """Pictures as the light circles once anticlockwise from `azimuth`. `options` are those of `render`."""
        lights = [light_from_angles(angle, elevation) for angle in full_turn(frames, azimuth)]
        return (self.render(light, **options) for light in lights)


def open(source: Sourceable, cache_mb: float = 320) -> Image:
    """Open an `.nrti` path, bytes or seekable binary file. Only its header and index are read.

    `cache_mb` bounds the decoded tiles that are kept for the next render.
    """
    return Image(source, cache_mb)
