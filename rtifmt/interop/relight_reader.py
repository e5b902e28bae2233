"""Reads Relight and OpenLIME web folders: `info.json`, and pictures of three planes each."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyvips

from rtifmt.capture import bounded_json
from rtifmt.capture.model import unit
from rtifmt.format import fields
from rtifmt.format.grid import ceil_div
from rtifmt.interop import bases
from rtifmt.interop.planes import MAX_FACTOR, Planes, Weights, for_all_channels, picture_size
from rtifmt.interop.relight_pictures import SUFFIXES, TiledPicture, WholePicture, file_in

_MAX_INFO = 1 << 24
_MAX_PLANES = 96
_MAX_WIDTH = 65_535
"""That of JPEG. Every picture's decoder holds whole rows, which a tiny PNG could otherwise make huge."""
_MAX_VALUES = 1_250_000
"""Enough for the largest basis: the mean and 96 planes, in RGB under 4,096 lights."""
_PTM_ORDER = [5, 3, 4, 0, 2, 1]
"""1, x, y, x^2, xy, y^2."""


def is_relight_folder(folder: Path) -> bool:
    return (folder / "info.json").is_file() and any(
        (folder / name).is_file()
        for name in ("planes.tzi", *(f"plane_0.{s}" for s in (*SUFFIXES, "dzi", "tzi")))
    )


def read_relight(folder: Path) -> Planes:
    path = file_in(folder, "info.json")
    info = _parse(path)
    width, height = picture_size(info.get("width"), info.get("height"))
    if width > _MAX_WIDTH:
        raise ValueError(f"a width of {width} pixels is over the limit of {_MAX_WIDTH}")
    kind = fields.choice(info.get("type"), "type", ("ptm", "hsh", "rbf", "bilinear"))
    if info.get("colorspace") == "mycc":
        raise ValueError("the mycc colorspace is not supported; encode the photos, or refit them in mrgb")
    spaces = ("rgb", "lrgb") if kind in ("ptm", "hsh") else ("mrgb",)
    space = fields.choice(info.get("colorspace"), f"the colorspace of {kind}", spaces)
    profile = fields.choice(info.get("colorprofile", "sRGB"), "colorprofile", ("sRGB", "P3", "RGB"))
    count = fields.integer(info.get("nplanes"), "nplanes", 3, _MAX_PLANES)
    materials = fields.typed(info.get("materials"), "materials", list)
    if len(materials) != 1:
        raise ValueError("only one material is supported")
    material = fields.typed(materials[0], "the material", dict)

    # The planes that are summed come first, and the colour of `lrgb` last.
    colours = 3 if space == "lrgb" else 0
    order = [*range(colours, count), *range(colours)]
    scale, bias = (_numbers(material.get(key), key, count)[colours:] for key in ("scale", "bias"))
    if space in ("rgb", "lrgb"):
        weights, mean = _fixed_weights(kind, space, count), None
    else:
        blend, table = _learned_basis(info, material, count)
        weights, mean = partial(_blended, blend, table[1:]), partial(_blended, blend, table[0])

    suffix = fields.choice(info.get("format", "jpg"), "format", SUFFIXES)
    pictures = [_picture(folder, f"plane_{k}", suffix, width, height) for k in range(ceil_div(count, 3))]

    def strips(rows: int) -> Iterator[np.ndarray]:
        for parts in zip(*(picture.strips(rows) for picture in pictures), strict=True):
            joined = np.concatenate(parts, axis=2)
            yield joined.take(order, axis=2) if colours else joined[..., :count]

    pixel_size = info.get("pixelSizeInMM")
    return Planes(
        width,
        height,
        path.stat().st_size + sum(picture.size_bytes for picture in pictures),
        strips,
        weights,
        scale=scale,
        offset=-255 * bias * scale,
        mean=mean,
        tinted=bool(colours),
        linear=profile == "RGB",
        pixel_size_mm=fields.number(pixel_size, "pixelSizeInMM", 1e-9, 1e9) if pixel_size else None,
        icc=bytes(pyvips.Operation.call("profile_load", "p3")) if profile == "P3" else None,
    )


def _parse(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _MAX_INFO:
        raise ValueError(f"info.json is over {_MAX_INFO >> 20} MiB")
    try:
        info = bounded_json.loads(path.read_text(encoding="utf-8-sig"), _MAX_VALUES)
        return fields.typed(info, "it", dict)
    except ValueError as error:
        raise ValueError(f"info.json is not a usable JSON object ({error})") from error


def _picture(folder: Path, stem: str, suffix: str, width: int, height: int) -> WholePicture | TiledPicture:
    if not (folder / f"{stem}.{suffix}").exists():
        if (folder / f"{stem}.dzi").exists():
            return TiledPicture(folder, stem, width, height)
        if any(folder.glob("plane*.tzi")):
            raise ValueError("tarzoom tiles are not supported; convert the folder that they were made from")
    return WholePicture(folder, f"{stem}.{suffix}", width, height)


def _numbers(
    value: Any, key: str, count: int, low: float = -MAX_FACTOR, high: float = MAX_FACTOR
) -> np.ndarray:
    if not isinstance(value, list) or len(value) != count:
        raise ValueError(f"{key} must be an array of {count} numbers")
    if not (set(map(type, value)) <= {int, float} and all(low <= item <= high for item in value)):
        raise ValueError(f"each of {key} must be a number from {low:g} to {high:g}")
    return np.array(value, np.float64)


def _fixed_weights(kind: str, space: str, count: int) -> Weights:
    counts = {3 * t if space == "rgb" else 3 + t: t for t in ((3, 6) if kind == "ptm" else (4, 9, 16))}
    terms = counts[fields.choice(count, f"nplanes of {kind} in {space}", counts)]

    def weights(lights: np.ndarray) -> np.ndarray:
        design = bases.ptm(lights)[:, _PTM_ORDER[:terms]] if kind == "ptm" else bases.hsh(lights, terms)
        return for_all_channels(design) if space == "lrgb" else np.kron(design[:, :, None], np.eye(3))

    return weights


def _learned_basis(
    info: dict[str, Any], material: dict[str, Any], count: int
) -> tuple[bases.Basis, np.ndarray]:
    """A blend of D directions, and the RGB at each, [1 + planes, D, 3], of the mean and of every plane."""
    if info["type"] == "bilinear":
        side = fields.integer(info.get("resolution"), "resolution", 2, 64)
        blend, directions = partial(_bilinear, side), side * side
    else:
        directions = len(fields.array(info.get("lights"), "lights", 3, 3 * 4096)) // 3
        centres = _numbers(info["lights"], "lights", 3 * directions).reshape(-1, 3)
        if not centres.any(axis=1).all():
            raise ValueError("one of its lights is (0, 0, 0)")
        blend = partial(_radial, unit(centres), fields.number(info.get("sigma"), "sigma", 1e-6, MAX_FACTOR))
    table = _numbers(info.get("basis"), "basis", (count + 1) * directions * 3, 0, 255).reshape(
        count + 1, -1, 3
    )
    table[1:] = (table[1:] - 127) / _numbers(material.get("range"), "range", count, low=1e-6)[:, None, None]
    return blend, table


def _blended(blend: bases.Basis, table: np.ndarray, lights: np.ndarray) -> np.ndarray:
    return np.einsum("nd,...dc->n...c", blend(lights), table)


def _bilinear(side: int, lights: np.ndarray) -> np.ndarray:
    """[N, side^2] weights on a square grid, which is the upper half of an octahedron, flattened."""
    x, y, _ = (lights / np.abs(lights).sum(axis=1, keepdims=True)).T
    across, down = (
        np.maximum(0, 1 - np.abs((u[:, None] + 1) / 2 * (side - 1) - np.arange(side))) for u in (x + y, y - x)
    )
    return (down[:, :, None] * across[:, None, :]).reshape(len(lights), -1)


def _radial(centres: np.ndarray, sigma: float, lights: np.ndarray) -> np.ndarray:
    """[N, D] Gaussian weights that sum to 1, less those under a thousandth, which Relight drops."""
    distances = ((lights[:, None] - centres) ** 2).sum(axis=2)
    weights = np.exp((distances.min(axis=1, keepdims=True) - distances) / sigma**2)
    weights *= weights >= np.minimum(0.001 * weights.sum(axis=1, keepdims=True), 1)
    return weights / weights.sum(axis=1, keepdims=True)
