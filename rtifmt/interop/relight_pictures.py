"""Reads the pictures of a Relight web folder, each one file or a DeepZoom pyramid of tiles."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from rtifmt.capture import photofile
from rtifmt.format import fields
from rtifmt.format.errors import FormatError
from rtifmt.format.grid import ceil_div
from rtifmt.interop.planes import check_compressed_size

SUFFIXES = ("jpg", "jpeg", "png", "webp")
_MAX_DESCRIPTOR = 4096
_DECODED_ROWS = 16
"""libvips decodes a PNG this many rows at a time, and cannot go back for those that it has forgotten."""


def file_in(folder: Path, name: str) -> Path:
    path = folder / name
    if not path.is_file():
        raise ValueError(f"{name} is missing")
    if not path.resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"{name} is a link to a file outside the folder")
    return path


class WholePicture:
    def __init__(self, folder: Path, name: str, width: int, height: int) -> None:
        self._photo = _header(file_in(folder, name), width, height)
        self.size_bytes = self._photo.size_bytes
        check_compressed_size(name, self.size_bytes, width, height)

    def strips(self, rows: int) -> Iterator[np.ndarray]:
        """uint8 [rows, width, 3], from the top."""
        photo = self._photo
        with photofile.reading(photo.path):
            decoder = photofile.Decoder(photo, direct=True)
            for top in range(0, photo.height, rows):
                strip = np.empty((min(rows, photo.height - top), photo.width, 3), np.uint8)
                decoder.read(0, top, strip)
                if (top + len(strip)) % _DECODED_ROWS == 0:
                    decoder.forget_above(top + len(strip))
                yield strip


class TiledPicture:
    def __init__(self, folder: Path, stem: str, width: int, height: int) -> None:
        self._width, self._height = width, height
        self._side, self._overlap, suffix = _descriptor(file_in(folder, f"{stem}.dzi"), width, height)
        # Pyramids count levels from one tile (Relight) or from one pixel (DeepZoom proper).
        level = max((n for n in range(21) if (folder / f"{stem}_files/{n}").is_dir()), default=0)
        self._tiles = [
            [
                file_in(folder, f"{stem}_files/{level}/{column}_{row}.{suffix}")
                for column in range(ceil_div(width, self._side))
            ]
            for row in range(ceil_div(height, self._side))
        ]
        check_compressed_size(stem, sum(t.stat().st_size for row in self._tiles for t in row), width, height)
        self.size_bytes = sum(tile.stat().st_size for tile in folder.glob(f"{stem}_files/*/*.{suffix}"))

    def strips(self, rows: int) -> Iterator[np.ndarray]:
        """uint8 [rows, width, 3], from the top."""
        held = np.empty((0, self._width, 3), np.uint8)
        for row, paths in enumerate(self._tiles):
            tiles = [self._tile(path, column, row) for column, path in enumerate(paths)]
            held = np.concatenate([held, np.concatenate(tiles, axis=1)])
            while len(held) >= rows:
                yield held[:rows]
                held = held[rows:]
        if len(held):
            yield held

    def _tile(self, path: Path, column: int, row: int) -> np.ndarray:
        (width, columns), (height, rows) = self._span(column, self._width), self._span(row, self._height)
        return photofile.read_whole(_header(path, width, height))[rows, columns]

    def _span(self, index: int, total: int) -> tuple[int, slice]:
        """A tile's stored length along one axis, and the part of it that is not overlap."""
        start, lead = index * self._side, self._overlap if index else 0
        return lead + min(self._side + self._overlap, total - start), slice(lead, lead + self._side)


def _header(path: Path, width: int, height: int) -> photofile.PhotoFile:
    photo = photofile.read_header(path)
    if (photo.width, photo.height, photo.channels, photo.depth) != (width, height, 3, 8):
        raise FormatError(f"{path} is not an 8-bit RGB picture of {width}x{height} pixels")
    return photo


def _descriptor(path: Path, width: int, height: int) -> tuple[int, int, str]:
    """The tile size, overlap and suffix that a `.dzi` file states."""
    with path.open("rb") as file:
        text = file.read(_MAX_DESCRIPTOR)
    try:
        root = ElementTree.fromstring(text)
        size = root.findall("{*}Size")[0]
        stated = int(size.attrib["Width"]), int(size.attrib["Height"])
        side, overlap = int(root.attrib["TileSize"]), int(root.attrib["Overlap"])
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise ValueError(f"{path.name} is not a DeepZoom descriptor") from error
    if stated != (width, height):
        raise ValueError(f"{path.name} and info.json disagree on the picture's size")
    return (
        fields.integer(side, "TileSize", 16, 4096),
        fields.integer(overlap, "Overlap", 0, side // 2),
        fields.choice(root.get("Format"), "Format", SUFFIXES),
    )
