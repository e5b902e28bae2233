"""Streams of horizontal strips, each float32 [channels, rows, columns]."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np


def padded(above: np.ndarray | None, strip: np.ndarray, below: np.ndarray | None, margin: int) -> np.ndarray:
    """`strip` with `margin` more on every side: the rows `above` and `below` it, or its edge repeated.

    `above` has `margin` rows. `below` has fewer, or none, only where the picture ends.
    """
    channels, rows, columns = strip.shape
    out = np.empty((channels, rows + 2 * margin, columns + 2 * margin), np.float32)
    middle = out[:, :, margin:-margin]
    middle[:, :margin], middle[:, margin:-margin] = strip[:, :1] if above is None else above, strip
    if below is None or not below.shape[1]:
        below = strip[:, -1:]
    middle[:, -margin:] = below[:, np.minimum(np.arange(margin), below.shape[1] - 1)]
    out[:, :, :margin], out[:, :, -margin:] = middle[:, :, :1], middle[:, :, -1:]
    return out


def with_halo(strips: Iterable[np.ndarray], margin: int) -> Iterator[np.ndarray]:
    """Each strip, `padded`. Every strip but the last has at least `margin` rows."""
    above = None
    for strip, below in pairwise(chain(strips, [None])):
        assert strip is not None
        yield padded(above, strip, below, margin)
        above = strip[:, -margin:].copy()


def bands(
    strips: Iterable[np.ndarray], rows: int, extra: int, height: int
) -> Iterator[tuple[np.ndarray, int]]:
    """Bands that start every `rows` rows of a picture of `height`, with up to `extra` rows of the next.

    Each comes in the same buffer, with the number of its rows that are filled. One more row and column repeat
    the edge, so that an odd size can be halved.
    """
    band, filled = None, 0
    for strip in strips:
        channels, _, columns = strip.shape
        if band is None:
            band = np.empty((channels, min(rows + extra, height) + 1, columns + 1), np.float32)
        while height > 0:
            wanted = min(rows + extra, height)
            taken = min(wanted - filled, strip.shape[1])
            band[:, filled : filled + taken, :columns] = strip[:, :taken]
            filled, strip = filled + taken, strip[:, taken:]
            if filled < wanted:
                break
            band[:, :filled, columns] = band[:, :filled, columns - 1]
            band[:, filled] = band[:, filled - 1]
            yield band, filled
            filled, height = max(filled - rows, 0), height - rows
            band[:, :filled] = band[:, rows : rows + filled]
