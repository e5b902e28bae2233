"""Turns a folder, or a light or project file, into a `Capture`."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyvips

from rtifmt.capture.model import Capture
from rtifmt.capture.options import CaptureOptions


def load_capture(source: str | os.PathLike[str], options: CaptureOptions = CaptureOptions()) -> Capture:  # noqa: B008
    path = Path(source)
    folder = path if path.is_dir() else path.parent
    found = [*folder.glob("*.lp"), folder / "light_train", folder.parent / f"light_{folder.name}"]
    lights = Path(options.lights or (path if path.is_file() else next(f for f in found if f.exists())))
    if lights.name.startswith("light_"):
        folder = lights.parent / lights.name[6:]
    rows = [line.replace(",", " ").split() for line in lights.read_text().splitlines()]
    files = sorted(folder.glob("*.jp*g"), key=lambda f: int(re.sub(r"\D", "", f.stem)))
    vectors = [[float(n) for n in row[-3:]] for row in rows if len(row) >= 3][: len(files)]
    photos = np.stack([pyvips.Image.new_from_file(str(f)).numpy() for f in files])
    capture = Capture.from_arrays(photos, vectors, names=[f.name for f in files])
    return replace(capture, light_source=lights.name, source_bytes=sum(f.stat().st_size for f in files))
