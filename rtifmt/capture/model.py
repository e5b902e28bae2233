"""A stack of aligned photos with their lights: what the encoder reads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np


class Photos(Protocol):
    """Aligned, cropped, masked and corrected photos, read a strip at a time.

    Samples are display-encoded: linear input is carried on the sRGB curve at 16 bits.
    """

    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    @property
    def channels(self) -> int:
        """1 (grey) or 3 (RGB)."""

    @property
    def depth(self) -> int:
        """8 or 16."""

    def strips(self, rows: int) -> Iterator[np.ndarray]:
        """uint8 or uint16 [photos, rows, width, channels], from the top; the last may have fewer rows.

        Each call is a fresh pass. A strip's memory may be reused for the next one.
        """

    def select(self, indices: Sequence[int]) -> Self:
        """These photos alone; the others are never opened."""


@dataclass(frozen=True)
class Capture:
    photos: Photos
    lights: np.ndarray
    """float32 [N, 3] unit directions at the picture's centre: x right, y up, z towards the camera."""
    names: tuple[str, ...]
    light_source: str
    """Where the lights came from and how they were paired, as a phrase for the summary."""
    source_bytes: int
    """The size of the photos on disk."""
    positions: np.ndarray | None = None
    """float32 [N, 3] near lights, in pixels from the centre of `photos`, on the same axes; else None."""
    pixel_size_mm: float | None = None
    icc: bytes | None = None
    """The colour profile of the samples that `photos` yields; None means sRGB."""
    metadata: Mapping[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
