"""A slow `.nrti` decoder that follows nrti.md section by section, and shares no code with rtifmt.

It reads valid files; it checks checksums, but not the limits.

    python plain_decoder.py IN.nrti X,Y,Z LEVEL OUT.ppm
"""

import math
import struct
import sys
import zlib
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import safetensors.numpy
import zstandard

Tensors = dict[str, np.ndarray]


def read_container(data: bytes) -> tuple[dict[str, Any], dict[str, list[Tensors]]]:
    magic, version, header_size, chunk_count = struct.unpack_from("<8sIII", data)
    index = 20 + header_size
    position = index + 16 * chunk_count
    if (magic, version) != (b"\x89NRT\r\n\x1a\n", 1):
        raise ValueError("not version 1 of the format")
    if zlib.crc32(data[:position]) != struct.unpack_from("<I", data, position)[0]:
        raise ValueError("damaged header")
    chunks: dict[str, list[Tensors]] = {"NETW": [], "TILE": []}
    entries = struct.iter_unpack("<4sIII", data[index:position])
    position += 4
    for tag, stored_size, _, checksum in entries:
        stored = data[position : position + stored_size]
        position += stored_size
        if tag.decode() in chunks:
            if zlib.crc32(stored) != checksum:
                raise ValueError("damaged chunk")
            chunks[tag.decode()].append(safetensors.numpy.load(zstandard.decompress(stored)))
        elif tag[:1].isupper():
            raise ValueError("unknown critical chunk")
    return msgpack.unpackb(data[20:index]), chunks


def level_size(header: dict[str, Any], level: int) -> tuple[int, int]:
    return math.ceil(header["width"] / 2**level), math.ceil(header["height"] / 2**level)


def expand_tokens(chunk: Tensors) -> list[list[int]]:
    tokens, large = iter(chunk["tokens"].tolist()), iter(chunk["large"].tolist())
    streams = []
    for b, size, count in zip((2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8, 8), *chunk["sizes"].tolist(), strict=True):
        stream: list[int] = []
        for _ in range(count):
            run, code = divmod(next(tokens), 2**b)
            if code == 0:
                stream += [0] * ((run + 1) * 2 ** (8 - b))
            elif code == 2**b - 1:
                stream += [0] * run + [next(large)]
            else:
                stream += [0] * run + [(code + 1) // 2 if code % 2 else -code // 2]
        streams.append(stream + [0] * (size - len(stream)))
    return streams


def shifted(array: np.ndarray, dy: int, dx: int) -> np.ndarray:
    """result[y][x] = array[y + dy][x + dx], and 0 outside the array."""
    h, w = array.shape
    return np.pad(array, 2)[2 + dy : 2 + dy + h, 2 + dx : 2 + dx + w]


def read_details(streams: list[Any], contexts: np.ndarray, h: int, w: int) -> np.ndarray:
    q = np.zeros((len(contexts), 3, h, w), np.int64)
    history, place = np.zeros((h, w), np.int64), np.zeros((3, h, w), np.int64)
    for c, weights in enumerate(contexts.astype(np.int64)):
        if not weights.any():
            continue
        k0, k1, k2, k3, k4 = weights**2
        siblings = np.zeros((h, w), np.int64)
        for band in range(3):
            padded = np.zeros((h + 2, w + 4), np.int64)
            m = padded[2:, 2:-2]
            for y in range(h):
                two_up = np.correlate(padded[y], [0, 1, 1, 1, 0])
                own = 5 * (two_up + np.correlate(padded[y + 1], [1, 2, 3, 2, 1]))
                other = (own, 4 * siblings[y], 2 * siblings[y])[band]
                e = (k0 * own + k1 * other + k2 * history[y] + k3 * place[band][y] + 16 * k4) >> 12
                s = (e >= np.array([[3, 9, 22, 48, 90, 150, 240, 390, 680, 1300, 2700]]).T).sum(axis=0)
                q[c][band][y] = [next(streams[stream]) for stream in s]
                m[y] = np.minimum(abs(q[c][band][y]), 63)
            for dy in (-1, 0, 1):
                for dx in (-1, 0, 1):
                    siblings += (2 - abs(dy)) * (2 - abs(dx)) * shifted(m, dy, dx)
            place[band] = ((3 * place[band]) >> 2) + 16 * m
        history = (3 * history + siblings) >> 2
    return q


def slope(f: np.ndarray, dy: int, dx: int) -> np.ndarray:
    near = shifted(f, dy, dx) - shifted(f, -dy, -dx)
    far = shifted(f, 2 * dy, 2 * dx) - shifted(f, -2 * dy, -2 * dx)
    return (22 * near - 3 * far) / 128


def refine(coarser: np.ndarray, x0: int, y0: int, d: np.ndarray) -> np.ndarray:
    """One channel of one tile. Every array carries a margin of two until the end."""
    _, h, w = d.shape
    rows = np.clip(y0 // 2 + np.arange(-2, h + 2), 0, coarser.shape[0] - 1)
    columns = np.clip(x0 // 2 + np.arange(-2, w + 2), 0, coarser.shape[1] - 1)
    P = coarser[np.ix_(rows, columns)]
    A, B, G = (np.pad(band, 2) for band in d)
    a = A + slope(P, 0, 1)
    b = B + slope(P, 1, 0)
    g = G + slope(A, 1, 0) + slope(b, 0, 1)
    pixels = np.empty((2 * h + 8, 2 * w + 8))
    pixels[0::2, 0::2] = P - a - b + g
    pixels[0::2, 1::2] = P + a - b - g
    pixels[1::2, 0::2] = P - a + b - g
    pixels[1::2, 1::2] = P + a + b + g
    return pixels[4:-4, 4:-4]


def decode_latents(header: dict[str, Any], tiles: list[Tensors], wanted: int) -> np.ndarray:
    """The channels of level `wanted`, [C, rows, columns]."""
    T, C = header["tile"], header["latents"] + (2 if header["color"] == "luminance" else 0)
    last = next(n for n in range(21) if level_size(header, n) == (1, 1))
    top = next(n for n in range(21) if max(level_size(header, n)) <= T)
    chunks = iter(tiles)
    latents = np.array(header["origin"], float).reshape(C, 1, 1)
    for n in range(last - 1, wanted - 1, -1):
        width, height = level_size(header, n)
        finer = np.empty((C, height + 1, width + 1))
        for y0 in range(0, height, T):
            for x0 in range(0, width, T):
                if n == last - 1 or n < top:
                    chunk = next(chunks)
                    streams = [iter(stream) for stream in expand_tokens(chunk)]
                    contexts, scales = iter(chunk["contexts"]), chunk["scales"].astype(float)
                h, w = math.ceil(min(T, height - y0) / 2), math.ceil(min(T, width - x0) / 2)
                q = read_details(streams, next(contexts), h, w)
                cells = math.ceil(h / 16), math.ceil(w / 16)
                own, scales = scales[: math.prod(cells)].reshape(cells), scales[math.prod(cells) :]
                d = q * header["step"] * 2 ** ((own[np.ix_(np.arange(h) >> 4, np.arange(w) >> 4)] - 128) / 8)
                for c in range(C):
                    finer[c, y0 : y0 + 2 * h, x0 : x0 + 2 * w] = refine(latents[c], x0, y0, d[c])
        latents = finer[:, :height, :width]
    return latents


def light_terms(header: dict[str, Any], light: tuple[float, ...]) -> tuple[np.ndarray, float]:
    """The 64 harmonics, and the gain."""
    x, y, z = (value / math.hypot(*light) for value in light)
    z0, z_low, z_dark = header["z0"], header["z_low"], header["z_dark"]
    c = 2 * (max(z, z_low) - z0) / (1 - z0) - 1
    s = math.sqrt(max(1 - c * c, 0))
    phi = math.atan2(y, x) if x or y else 0
    H = np.zeros(64)
    for m in range(8):
        P = {m - 1: 0.0, m: math.prod(range(1, 2 * m, 2)) * s**m}
        for n in range(m, 8):
            P[n + 1] = ((2 * n + 1) * c * P[n] - (n + m) * P[n - 1]) / (n + 1 - m)
            N = math.sqrt((1 if m == 0 else 2) * (2 * n + 1) * math.factorial(n - m) / math.factorial(n + m))
            H[n * n + n - m] = N * P[n] * math.cos(m * phi)
            if m > 0:
                H[n * n + n + m] = N * P[n] * math.sin(m * phi)
    t = min(max((z - z_dark) / (z_low - z_dark), 0), 1)
    return H, t * t * (3 - 2 * t)


def run_network(
    header: dict[str, Any], network: Tensors, H: np.ndarray, latents: np.ndarray, n: int
) -> np.ndarray:
    y, x = np.indices(latents.shape[1:])
    u, v = (x + 0.5) * 2**n / header["width"], (y + 0.5) * 2**n / header["height"]
    phases = [2 * math.pi * (fx * u + fy * v) for fx, fy in header["frequencies"]]
    a = np.stack([*latents[: header["latents"]], *map(np.cos, phases), *map(np.sin, phases)], axis=-1)
    for i, (_, weight_terms, bias_terms) in enumerate(header["layers"]):
        if i > 0:
            a = np.maximum(a, 0) if header["activation"] == "relu" else np.where(a > 0, a, np.expm1(-abs(a)))
        weight = network[f"s{i}"] * np.tensordot(H[:weight_terms] * network[f"t{i}"], network[f"w{i}"], 1)
        a = a @ weight.T + H[:bias_terms] @ network[f"b{i}"]
    return (1 + np.tanh(a / 2)) / 2  # the sigmoid, in a form that cannot overflow


def colour(header: dict[str, Any], outputs: np.ndarray, latents: np.ndarray, gain: float) -> np.ndarray:
    if header["color"] == "luminance":
        p, q = latents[-2:, :, :, None]
        S, h = np.minimum(np.sqrt(p * p + q * q), 1), 3 * np.arctan2(q, p) / math.pi
        d = np.minimum((h - [0, 2, 4]) % 6, ([0, 2, 4] - h) % 6)
        outputs = outputs + (1 - abs(2 * outputs - 1)) * S * (np.clip(2 - d, 0, 1) - 0.5)
    values = outputs * np.ones(3)
    return (values**2 if header["squared"] else values) * gain


def render(data: bytes, light: tuple[float, ...], level: int = 0) -> np.ndarray:
    """float64 [rows, columns, 3] in 0..1."""
    header, chunks = read_container(data)
    n = min(level, header["networks"] - 1)
    latents = decode_latents(header, chunks["TILE"], n)
    H, gain = light_terms(header, light)
    picture = colour(header, run_network(header, chunks["NETW"][-1 - n], H, latents, n), latents, gain)
    for axis in (0, 1):
        starts = np.arange(0, picture.shape[axis], 2 ** (level - n))
        picture = np.add.reduceat(picture, starts, axis) / np.add.reduceat(
            np.ones_like(picture), starts, axis
        )
    return picture


if __name__ == "__main__":
    source, direction, level, target = sys.argv[1:]
    samples = render(Path(source).read_bytes(), tuple(map(float, direction.split(","))), int(level))
    size = f"P6 {samples.shape[1]} {samples.shape[0]} 255\n"
    Path(target).write_bytes(size.encode() + np.rint(samples * 255).astype(np.uint8).tobytes())
