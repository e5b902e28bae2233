"""The decoded tiles that finer ones are refined from, in bounded memory."""

from collections.abc import Callable

import numpy as np

from rtifmt.format.grid import Box, Grid, Tile
from rtifmt.format.wavelet import HALO
from rtifmt_decoder.cache import Cache


class _Rim:
    """A tile's outermost rows and columns."""

    def __init__(self, planes: np.ndarray, own: Box) -> None:
        self.sides = {side: planes[:, *side.within(own)].copy() for side in _sides(own)}
        self.nbytes = sum(side.nbytes for side in self.sides.values())


class KeptPlanes:
    """A `pyramid.Planes`.

    A tile needs one coarser tile whole, and only the rim of its neighbours. Rims are small and are kept far
    longer; otherwise the neighbours' neighbours, level upon level, would push each other out of the cache.
    """

    def __init__(self, grid: Grid, decode: Callable[[Tile], np.ndarray], limit: int) -> None:
        self._grid, self._decode = grid, decode
        self._tiles: Cache[np.ndarray] = Cache(limit * 3 // 4)
        self._rims: Cache[_Rim] = Cache(limit // 4)

    def __contains__(self, tile: Tile) -> bool:
        return tile in self._tiles

    def __call__(self, tile: Tile, part: Box) -> np.ndarray:
        own = self._grid.box(tile)
        side = next((side for side in _sides(own) if side.overlap(part) == part), None)
        if side is None:
            planes = self.whole(tile)
            self._rims.get(tile, lambda: _Rim(planes, own))
            return planes[:, *part.within(own)]
        return self._rims.get(tile, lambda: _Rim(self.whole(tile), own)).sides[side][:, *part.within(side)]

    def whole(self, tile: Tile) -> np.ndarray:
        return self._tiles.get(tile, lambda: self._decode(tile))


def _sides(own: Box) -> list[Box]:
    x, y, width, height = own
    sides = (
        Box(x, y, width, HALO),
        Box(x, y + height - HALO, width, HALO),
        Box(x, y, HALO, height),
        Box(x + width - HALO, y, HALO, height),
    )
    return [side.overlap(own) for side in sides]
