"""Pictures of where a render differs from its photo."""

import re
from pathlib import Path, PurePath

import numpy as np

from rtifmt.format.output import writing
from rtifmt.interop.pictures import save_picture

FULL_SCALE = 32 / 255


def error_map(errors: np.ndarray) -> np.ndarray:
    """uint8 [H, W, 3]: white where `errors` is 0, red where the render is too bright, blue where too dark."""
    share = np.clip(errors / FULL_SCALE, -1, 1)
    channels = [1 + np.minimum(share, 0), 1 - np.abs(share), 1 - np.maximum(share, 0)]
    return np.stack([np.rint(255 * channel).astype(np.uint8) for channel in channels], axis=-1)


class ErrorMaps:
    """An `on_errors` for `evaluate`, which saves a PNG for each photo in `folder`."""

    def __init__(self, folder: Path, force: bool) -> None:
        self._folder, self._force = folder, force
        self._taken: set[str] = set()

    def __call__(self, name: str, errors: np.ndarray) -> None:
        stem = re.sub(r"[^\w .-]", "_", PurePath(name).stem)
        while stem.casefold() in self._taken:
            stem += "_"
        self._taken.add(stem.casefold())
        with writing(self._folder):
            self._folder.mkdir(exist_ok=True)
        save_picture(self._folder / f"{stem}-error.png", error_map(errors), force=self._force)
