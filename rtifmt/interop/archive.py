"""Opens a `.ptm`, an HSH `.rti` or a Relight web folder as a capture, so that it can be encoded."""

import os
from pathlib import Path

import numpy as np

from rtifmt.capture.model import Capture, unit
from rtifmt.format.errors import ArgumentError, FormatError
from rtifmt.format.light_basis import unit_light
from rtifmt.format.output import PathLike
from rtifmt.format.source import Source
from rtifmt.interop import bases, ptm_reader, rti_reader
from rtifmt.interop.planes import Planes, Renderings
from rtifmt.interop.relight_reader import is_relight_folder, read_relight

LIGHT_COUNT = 64
_PROBE_LIGHTS, _PROBE_PIXELS = 16, 1 << 16


def is_archive(path: PathLike) -> bool:
    """Whether `path` is meant as an archive, by its name or contents. It may still be damaged."""
    source = _folder_of_info(Path(path))
    try:
        if source.is_dir():
            return is_relight_folder(source)
        return source.suffix.lower() in (".ptm", ".rti")
    except OSError:
        return False


def load_archive(path: PathLike, lights: np.ndarray | None = None) -> Capture:
    """The archive's own renderings under `lights` ([N, 3], any length), made as they are read.

    By default the lights are spread evenly over the hemisphere, since the archive answers for all of it.
    """
    source, spread = _folder_of_info(Path(path)), bases.hemisphere(LIGHT_COUNT)
    if lights is not None and not len(lights):
        raise ArgumentError("lights must hold at least one direction")
    directions = spread if lights is None else unit(np.array([unit_light(light) for light in lights]))
    planes = _read(source)
    if not planes.scale.any():
        raise FormatError(f"{source} holds no picture: all its scales are zero")
    if _is_black(planes):
        raise FormatError(f"{source} holds no picture: it is black under every light")
    name = os.fsencode(source.resolve().name).decode(errors="replace")
    return Capture(
        photos=Renderings(planes, directions),
        lights=directions,
        names=tuple(f"rendering {i}" for i in range(len(directions))),
        light_source=f"renderings of {name}",
        source_bytes=planes.size_bytes,
        pixel_size_mm=planes.pixel_size_mm,
        icc=planes.icc,
    )


def _is_black(planes: Planes) -> bool:
    rows = min(8, max(1, _PROBE_PIXELS // planes.width))
    return not any(strip.any() for strip in Renderings(planes, bases.hemisphere(_PROBE_LIGHTS)).strips(rows))


def _folder_of_info(path: Path) -> Path:
    return path.parent if path.name == "info.json" else path


def _read(path: Path) -> Planes:
    try:
        if path.is_dir():
            return read_relight(path)
        if not path.is_file():
            raise ValueError("there is no such file or folder")
        source = Source(path)
        start = source.read(0, 8)
        if start.startswith(ptm_reader.MAGIC):
            return ptm_reader.read_ptm(source)
        if start.startswith(rti_reader.MAGIC):
            return rti_reader.read_rti(source)
        raise ValueError("it is neither a PTM nor an HSH file" if start else "it is empty")
    except ValueError as error:
        raise FormatError(f"cannot read {path}: {error}") from error
    except OSError as error:
        raise FormatError(f"cannot read {path}: {error.strerror or error}") from error
