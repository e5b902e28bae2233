"""Takes the wavelet of a stream of latents, and keeps its details on disk until the step is known."""

import threading
from collections.abc import Iterable, Iterator
from functools import partial
from typing import BinaryIO

import numpy as np
import torch

from rtifmt.format.grid import Grid, Tile, ceil_div
from rtifmt.format.jit import kernel
from rtifmt.format.threads import thread_map
from rtifmt.format.wavelet import HALO, analyze
from rtifmt_encoder.nrf.strips import bands, padded


class Details:
    def __init__(self, grid: Grid, strips: Iterable[np.ndarray], scratch: BinaryIO) -> None:
        """`strips` are float32 [channels, rows, width] of level 0, from the top."""
        self._grid, self._scratch, self._lock = grid, scratch, threading.Lock()
        self._places: dict[Tile, tuple[int, tuple[int, ...]]] = {}
        for level in range(grid.depth):
            strips = self._analysed(strips, level)
        (last,) = strips
        self.origin = tuple(map(float, last.ravel()))

    def of(self, tile: Tile) -> np.ndarray:
        """float32 [channels, 3, h, w]."""
        offset, shape = self._places[tile]
        stored = np.empty(shape, np.float16)
        with self._lock:
            self._scratch.seek(offset)
            self._scratch.readinto(stored)  # type: ignore[attr-defined]
        return torch.from_numpy(stored).float().numpy()

    def _analysed(self, strips: Iterable[np.ndarray], level: int) -> Iterator[np.ndarray]:
        """Store the details of `level`, a row of tiles at a time, and yield the next level."""
        grid, above = self._grid, None
        width, height = grid.size(level)
        for row, (band, rows) in enumerate(bands(strips, grid.tile, 2 * HALO, height)):
            means = np.empty((len(band), ceil_div(rows, 2), ceil_div(width, 2)), np.float32)
            _halve(band, means)
            own = means[:, : grid.tile // 2]
            around = padded(above, own, means[:, grid.tile // 2 :], HALO)
            thread_map(
                partial(self._store, band, around),
                [Tile(level, column, row) for column in range(grid.count(level)[0])],
            )
            above = own[:, -HALO:].copy()
            del around
            yield own

    def _store(self, band: np.ndarray, means: np.ndarray, tile: Tile) -> None:
        x, _, width, height = self._grid.parent_box(tile)
        details = np.empty((len(band), 3, height, width), np.float32)
        own_means = np.ascontiguousarray(means[:, :, x : x + width + 2 * HALO])
        analyze(own_means, np.ascontiguousarray(band[:, : 2 * height, 2 * x : 2 * (x + width)]), details)
        stored = torch.from_numpy(details).half().numpy()
        with self._lock:
            self._places[tile] = self._scratch.seek(0, 2), stored.shape
            self._scratch.write(stored.data)


@kernel
def _halve(pixels: np.ndarray, out: np.ndarray) -> None:
    for c in range(out.shape[0]):
        for y in range(out.shape[1]):
            upper, lower, row = pixels[c, 2 * y], pixels[c, 2 * y + 1], out[c, y]
            for x in range(len(row)):
                row[x] = np.float32(0.25) * (
                    upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
                )
