"""Streams of horizontal strips, each float32 [channels, rows, columns]."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np


def ahead(strips: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """The same strips, each made on another thread while the one before it is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, strips, None)
        while (strip := coming.result()) is not None:
            coming = pool.submit(next, strips, None)
            yield strip


def with_halo(strips: Iterable[np.ndarray], margin: int) -> Iterator[np.ndarray]:
    """Each strip with `margin` more on every side: its neighbours' rows, or the picture's edge repeated.

    Every strip but the last has at least `margin` rows.
    """
    stream = iter(strips)
    strip = next(stream)
    above = strip[:, :1]
    for following in chain(stream, [None]):
        channels, rows, columns = strip.shape
        out = np.empty((channels, rows + 2 * margin, columns + 2 * margin), np.float32)
        middle = out[:, :, margin:-margin]
        below = strip[:, -1:] if following is None else following.take(range(margin), axis=1, mode="clip")
        middle[:, :margin], middle[:, margin:-margin], middle[:, -margin:] = above, strip, below
        out[:, :, :margin], out[:, :, -margin:] = middle[:, :, :1], middle[:, :, -1:]
        above = strip[:, -margin:].copy()
        if following is not None:
            strip = following
        yield out


def regrouped(strips: Iterable[np.ndarray], rows: int, height: int) -> Iterator[np.ndarray]:
    """Strips of `rows` (an even number) of a picture of `height`, each made even by repeating its edge."""
    band, filled, wanted = np.empty(0, np.float32), 0, 0
    for strip in strips:
        channels, _, columns = strip.shape
        while strip.shape[1]:
            if filled == wanted:
                filled, wanted = 0, min(rows, height)
                band = np.empty((channels, wanted + wanted % 2, columns + columns % 2), np.float32)
            taken = min(wanted - filled, strip.shape[1])
            band[:, filled : filled + taken, :columns] = strip[:, :taken]
            filled, strip = filled + taken, strip[:, taken:]
            if filled == wanted:
                band[:, :, columns:] = band[:, :, columns - 1, None]
                band[:, wanted:] = band[:, None, wanted - 1]
                height -= wanted
                yield band
