"""`rtifmt.encode`: checks the request, then runs the encoder."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from numbers import Integral, Real
from pathlib import Path

import torch

from rtifmt.capture.holdout import holdout_indices
from rtifmt.capture.load import load_capture
from rtifmt.capture.model import Capture
from rtifmt.capture.options import CaptureOptions
from rtifmt.format.errors import ArgumentError, CaptureError
from rtifmt.format.output import PathLike, check_output, new_file, scratch_file
from rtifmt.quality.evaluate import compare
from rtifmt_encoder.nrf.pipeline import Settings, encode_capture
from rtifmt_encoder.presets import PRESETS
from rtifmt_encoder.progress import Report

MIN_PHOTOS = 3


@dataclass(frozen=True)
class Summary:
    path: Path
    width: int
    height: int
    photos: int
    """How many were trained on."""
    size: int
    """Of the file, in bytes."""
    source_size: int
    psnr: float
    """Luma, in dB, at the captured lights, on a sample of the pixels."""
    held_out: tuple[str, ...]
    held_out_psnr: float | None
    """Luma, in dB, of the written file against the photos that were held out."""
    light_source: str
    warnings: tuple[str, ...]
    seconds: float

    @property
    def bpp(self) -> float:
        return 8 * self.size / (self.width * self.height)


def encode(
    source: PathLike | Capture,
    out: PathLike,
    preset: str = "default",
    *,
    bpp: float | None = None,
    color: str = "rgb",
    holdout: int = 0,
    seed: int = 0,
    device: str = "auto",
    force: bool = False,
    options: CaptureOptions | None = None,
    progress: Report | None = None,
    warn: Callable[[str], None] | None = None,
) -> Summary:
    """Train a field on `source` (a capture's folder or light file, or a `Capture`) and write it to `out`.

    `progress` is called with the fraction done and the stage. `warn` gets each of the summary's warnings
    as soon as it is known, which is before training.
    """
    started = time.perf_counter()
    _check(preset, bpp, color, holdout, seed)
    target, chosen_device = check_output(out, force), _device(device)
    whole = _load(source, options)
    left_out = holdout_indices(whole.lights, holdout) if holdout else []
    capture = whole.select(i for i in range(len(whole.lights)) if i not in left_out)
    if len(capture.lights) < MIN_PHOTOS:
        raise CaptureError(
            f"encoding needs at least {MIN_PHOTOS} photos, and there are {len(capture.lights)}"
        )
    warnings: list[str] = []

    def note(message: str) -> None:
        warnings.append(message)
        if warn:
            warn(message)

    for message in capture.warnings:
        note(message)
    held_out = tuple(whole.names[i] for i in left_out)
    writer = {"software": f"rtifmt {version('rtifmt')}", "preset": preset, "seed": str(seed)}
    writer |= {"bpp": f"{bpp:g}"} if bpp else {}
    settings = Settings(
        PRESETS[preset].for_picture(capture.photos.width * capture.photos.height),
        color,
        bpp,
        int(seed),
        chosen_device,
        held_out,
        writer,
    )
    with new_file(target, force) as file, scratch_file(target) as scratch, _torch_settings():
        psnr = encode_capture(capture, settings, file, scratch, progress, note)
        size = file.tell()
        file.flush()
        # Scored before the file is given its name, so that an unreadable test photo leaves nothing behind.
        scores = compare(file, whole.select(left_out), ssim=False) if left_out else None
    return Summary(
        target,
        capture.photos.width,
        capture.photos.height,
        len(capture.lights),
        size,
        whole.source_bytes,
        psnr,
        held_out,
        scores.psnr if scores else None,
        capture.light_source,
        tuple(warnings),
        time.perf_counter() - started,
    )


def _check(preset: str, bpp: object, color: str, holdout: object, seed: object) -> None:
    if preset not in PRESETS:
        raise ArgumentError(f"the preset must be one of {', '.join(PRESETS)}; got {preset!r}")
    if color not in ("rgb", "luminance"):
        raise ArgumentError(f"the color must be rgb or luminance; got {color!r}")
    if bpp is not None and not (isinstance(bpp, Real) and 0.01 <= float(bpp) <= 1000):
        raise ArgumentError(f"bpp must be a number from 0.01 to 1000; got {bpp!r}")
    for name, value in (("holdout", holdout), ("seed", seed)):
        if not (isinstance(value, Integral) and 0 <= int(value) < 2**63):
            raise ArgumentError(f"{name} must be a whole number, 0 or more; got {value!r}")


def _device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise ArgumentError(f"the device must be auto, cpu or cuda; got {name!r}")
    if name == "cuda" and not torch.cuda.is_available():
        raise ArgumentError("torch finds no CUDA device; use --device cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def _load(source: PathLike | Capture, options: CaptureOptions | None) -> Capture:
    if isinstance(source, str | os.PathLike):
        return load_capture(source, options or CaptureOptions())
    if not isinstance(source, Capture):
        raise ArgumentError("the source must be a path or a Capture; see Capture.from_arrays")
    if options not in (None, CaptureOptions()):
        raise ArgumentError("options apply to a capture that is read from a path, not to a Capture")
    return source


@contextmanager
def _torch_settings() -> Iterator[None]:
    """A training step is too small to share between threads; whole strips and tiles are shared instead."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(threads)
