"""Writes an `.nrti` file from its header and coded chunks."""

from collections.abc import Mapping, Sequence
from typing import BinaryIO

from rtifmt.format import container
from rtifmt.format.container import Chunk
from rtifmt.format.grid import Tile
from rtifmt.format.header import Header


def write(file: BinaryIO, header: Header, networks: Sequence[Chunk], tiles: Mapping[Tile, Chunk]) -> None:
    """`networks` is by level. Each goes just ahead of its level's tiles, so that a prefix gives a preview."""
    chunks = []
    for tile in header.grid.tiles():
        if tile.level < len(networks) and tile.column == tile.row == 0:
            chunks.append(networks[tile.level])
        chunks.append(tiles[tile])
    container.write(file, header.to_map(), chunks)
