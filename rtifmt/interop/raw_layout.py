"""What `.ptm` and `.rti` files share: a header of text lines, then blocks of uncompressed bytes."""

import io
import re
from collections.abc import Iterator, Sequence

import numpy as np

from rtifmt.format import fields
from rtifmt.format.errors import FormatError
from rtifmt.format.source import Source
from rtifmt.interop.planes import MAX_FACTOR

_MAX_HEADER = 1 << 16


class TextHeader:
    """Reads lines from the start of `source`. Each failure is a ValueError."""

    def __init__(self, source: Source) -> None:
        self._text = io.BytesIO(source.read(0, _MAX_HEADER))

    @property
    def end(self) -> int:
        """The offset of the first byte that has not been read."""
        return self._text.tell()

    def line(self) -> bytes:
        line = self._text.readline()
        if not line.endswith(b"\n"):
            raise ValueError("its header is cut short")
        return line.strip()

    def comments(self) -> bytes:
        start = self.end
        while self._text.getvalue().startswith(b"#", self.end):
            self.line()
        return self._text.getvalue()[start : self.end]

    def numbers(self, count: int, what: str) -> list[float]:
        """Writers differ in where they break lines, so the numbers may span several."""
        words: list[bytes] = []
        while len(words) < count:
            words += self.line().split()
        try:
            values = [float(word) for word in words]
        except ValueError:
            values = []
        if len(values) != count:
            raise ValueError(f"{what} must be {count} number{'s' * (count > 1)}")
        return [fields.number(value, what, -MAX_FACTOR, MAX_FACTOR) for value in values]

    def integers(self, count: int, what: str) -> list[int]:
        values = self.numbers(count, what)
        if not all(value.is_integer() for value in values):
            raise ValueError(f"{what} must be whole numbers")
        return [int(value) for value in values]


def pixel_size_note(pixel_size_mm: float | None) -> bytes:
    """Neither format has a field for the pixel size, so it goes in a line that other readers skip."""
    return b"" if pixel_size_mm is None else f"#pixelSizeInMM {pixel_size_mm!r}\n".encode()


def noted_pixel_size(text: bytes) -> float | None:
    found = re.search(rb"^#pixelSizeInMM (\d+(?:\.\d+)?(?:e[-+]\d+)?)\r?\n", text, re.MULTILINE)
    return fields.number(float(found[1]), "the pixel size", 1e-9, 1e9) if found else None


def check_length(source: Source, needed: int) -> None:
    if source.size < needed:
        raise ValueError(f"it is cut short at {source.size:,} of {needed:,} bytes")


def block_strips(
    source: Source, start: int, depths: Sequence[int], width: int, height: int, rows: int, *, upwards: bool
) -> Iterator[np.ndarray]:
    """uint8 [rows, width, sum(depths)] strips, top first, of consecutive [height, width, depth] blocks."""
    for top in range(0, height, rows):
        count = min(rows, height - top)
        first, offset, parts = height - top - count if upwards else top, start, []
        for depth in depths:
            data = source.read(offset + first * width * depth, count * width * depth)
            if len(data) != count * width * depth:
                raise FormatError(f"{source.name} changed while it was being read")
            parts.append(np.frombuffer(data, np.uint8).reshape(count, width, depth)[:: -1 if upwards else 1])
            offset += height * width * depth
        yield np.concatenate(parts, axis=2)
