"""Damaged and hostile files give an error that names the cause, never a wrong picture."""

import io
import struct
import zlib
from dataclasses import replace

import msgpack
import numpy as np
import pytest
import safetensors.numpy
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

import rtifmt
from rtifmt.format import container
from rtifmt.format.container import Chunk, Container
from rtifmt.format.reader import Reader
from tests.random_files import header_for, random_file

LIGHT = (1, 2, 3)
SMALL = random_file(header_for(9, 7, latents=2, hidden=(3,)))
TILED = random_file(header_for(200, 130, networks=2))


def parts_of(data):
    opened = Container(data)
    return opened.header, [Chunk(e.tag, opened.stored(e, ""), e.raw_size) for e in opened.entries]


def assembled(header, chunks):
    file = io.BytesIO()
    container.write(file, header, chunks)
    return file.getvalue()


def with_tensors(data, index, **changes):
    header, chunks = parts_of(data)
    tensors = safetensors.numpy.load(zstandard.decompress(chunks[index].stored))
    tensors |= {name: np.ascontiguousarray(change(tensors.get(name))) for name, change in changes.items()}
    chunks[index] = container.compress(chunks[index].tag, safetensors.numpy.save(tensors))
    return assembled(header, chunks)


def assert_refused(data, cause):
    with pytest.raises(rtifmt.FormatError, match=cause):
        rtifmt.open(data).render(LIGHT)


def test_every_truncation_is_refused():
    for size in range(len(SMALL)):
        assert_refused(SMALL[:size], "cut short|empty")


def test_every_flipped_byte_is_refused():
    for place in range(len(SMALL)):
        damaged = bytearray(SMALL)
        damaged[place] ^= 1 << place % 8
        assert_refused(damaged, "cannot read")


def test_other_files_are_named_for_what_they_are(tmp_path):
    assert_refused(b"\x89PNG\r\n\x1a\n" + bytes(40), "not an rtifmt file")
    assert_refused(SMALL + b"x", "1 stray bytes")
    assert_refused(SMALL[:8] + b"\x02" + SMALL[9:], "format version 2")
    assert_refused(tmp_path / "lost.nrti", "lost.nrti: No such file")
    assert_refused(tmp_path, "cannot read")


def test_a_prefix_gives_a_preview():
    prefix = rtifmt.open(TILED[: len(TILED) // 2])
    np.testing.assert_array_equal(prefix.render(LIGHT, level=1), rtifmt.open(TILED).render(LIGHT, level=1))


def test_a_damaged_chunk_loses_only_its_own_tile():
    damaged = TILED[:-5] + bytes(5)
    image, sound = rtifmt.open(damaged), rtifmt.open(TILED)
    for region in ((0, 0, 200, 128), (0, 128, 192, 2)):
        np.testing.assert_array_equal(image.render(LIGHT, region), sound.render(LIGHT, region))
    (fault,) = Reader(Container(damaged)).faults()
    assert "level 0 at region 192,128,8,2 is damaged" in str(fault)


def test_unknown_chunks_are_skipped_unless_critical():
    header, chunks = parts_of(SMALL)
    extended = assembled(header | {"later": [1]}, [container.compress("note", b"hello"), *chunks])
    np.testing.assert_array_equal(rtifmt.open(extended).render(LIGHT), rtifmt.open(SMALL).render(LIGHT))
    assert_refused(assembled(header, [*chunks, container.compress("NOTE", b"")]), "critical chunk NOTE")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"width": 0}, "width"),
        ({"width": True}, "width"),
        ({"height": 2**21}, "height"),
        ({"width": 2**20, "height": 2**20}, "last network"),
        ({"width": 2000}, "TILE chunks"),
        ({"tile": 100}, "tile"),
        ({"step": float("nan")}, "step"),
        ({"origin": [0]}, "origin"),
        ({"layers": [[512, 64, 64]] * 3 + [[3, 1, 1]]}, "weights"),
        ({"layers": [[2, 1, 1]]}, "last layer"),
        ({"networks": 2}, "networks"),
        ({"z_dark": 0.5}, "z_dark"),
        ({"lights": bytes(12)}, "unit vectors"),
        ({"metadata": {"title": 5}}, "metadata"),
        ({"kind": "other"}, "not a relightable image"),
        ({"deep": [[[[[[[[[1]]]]]]]]]}, "nested"),
        ({"many": [[[]] * 4000] * 6}, "too many"),
        ({"extension": msgpack.ExtType(1, b"")}, "extension"),
    ],
)
def test_hostile_headers_are_refused(changes, cause):
    header, chunks = parts_of(SMALL)
    assert_refused(assembled(header | changes, chunks), cause)


@pytest.mark.parametrize("packed", [b"\x82\xa1a\x01\xa1a\x02", b"\x91" * 5000, b"\x81\x01\x01", b"\x01", b""])
def test_malformed_msgpack_is_refused(packed):
    front = container.MAGIC + struct.pack("<III", 1, len(packed), 0) + packed
    assert_refused(front + struct.pack("<I", zlib.crc32(front)), "header is malformed")


@pytest.mark.parametrize(
    ("index", "changes", "cause"),
    [
        (0, {"t0": lambda t: t * np.nan}, "not finite"),
        (0, {"s0": lambda s: s * 1e12}, "beyond"),
        (0, {"w0": lambda w: w[:, :2]}, "type or shape"),
        (0, {"extra": lambda _: np.zeros(1)}, "tensors that the header needs"),
        (1, {"sizes": lambda s: s + 2**30}, "do not add up"),
        (1, {"sizes": lambda s: s[:, ::-1]}, "tokens do not fit|do not match"),
        (1, {"large": lambda _: np.zeros(999, np.int16)}, "tokens do not fit"),
        (1, {"contexts": lambda c: np.where(c, 255, 0).astype(np.uint8)}, "do not match"),
    ],
)
def test_hostile_tensors_are_refused(index, changes, cause):
    assert_refused(with_tensors(SMALL, index, **changes), cause)


def test_zstd_bombs_are_refused():
    header, (network, tile) = parts_of(SMALL)
    bomb = container.compress("TILE", bytes(20 << 20))
    assert_refused(assembled(header, [network, bomb]), "larger than the header allows")
    assert_refused(assembled(header, [network, replace(bomb, raw_size=100)]), "another size")
    assert_refused(assembled(header, [network, replace(tile, stored=tile.stored * 2)]), "malformed")


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    st.integers(0, 1), st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 255)), min_size=1, max_size=4)
)
def test_any_contents_behind_valid_checksums_give_a_picture_or_an_error(index, edits):
    header, chunks = parts_of(SMALL)
    raw = bytearray(zstandard.decompress(chunks[index].stored))
    for place, value in edits:
        raw[-1 - place % len(raw)] = value
    chunks[index] = container.compress(chunks[index].tag, bytes(raw))
    try:
        picture = rtifmt.open(assembled(header, chunks)).render(LIGHT, dtype=np.float32)
    except rtifmt.FormatError:
        return
    assert ((picture >= 0) & (picture <= 1)).all()
