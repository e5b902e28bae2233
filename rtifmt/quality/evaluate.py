"""Scores a file against photos, through the real decoder."""

from dataclasses import dataclass

import numpy as np

from rtifmt.capture.load import load_capture
from rtifmt.capture.model import Capture
from rtifmt.capture.options import CaptureOptions
from rtifmt.format.errors import CaptureError
from rtifmt.format.grid import Grid
from rtifmt.format.output import PathLike
from rtifmt.format.source import Sourceable
from rtifmt.quality.scores import OnErrors, Scores, score_pictures
from rtifmt_decoder.image import Image

_NEAR_LIGHT_TILE = 64
_SAME_LIGHT = 1e-4


@dataclass(frozen=True)
class Evaluation:
    captured: Scores | None
    """The photos whose lights the file was trained on."""
    held_out: Scores | None
    """All the others."""


def evaluate(
    file: Sourceable | Image,
    photos: PathLike | Capture,
    options: CaptureOptions | None = None,
    on_errors: OnErrors | None = None,
    *,
    lpips: bool = False,
) -> Evaluation:
    """Score a file against a capture, keeping the photos that it was trained on apart from the others."""
    image = file if isinstance(file, Image) else Image(file)
    capture = photos if isinstance(photos, Capture) else load_capture(photos, options or CaptureOptions())
    gaps = np.abs(capture.lights[:, None] - image.lights).max(axis=2).min(axis=1, initial=1)
    seen = (gaps < _SAME_LIGHT) & np.array([name not in image.header.held_out for name in capture.names])
    captured, held_out = (
        compare(image, capture.select(np.flatnonzero(chosen)), on_errors=on_errors, lpips=lpips)
        if chosen.any()
        else None
        for chosen in (seen, ~seen)
    )
    return Evaluation(captured, held_out)


def compare(
    file: Sourceable | Image,
    capture: Capture,
    ssim: bool = True,
    on_errors: OnErrors | None = None,
    *,
    ciede2000: bool | None = None,
    lpips: bool = False,
) -> Scores:
    """Score every photo of `capture` against the render at its light.

    CIEDE2000 is measured when SSIM is, unless `ciede2000` says otherwise.
    """
    image = file if isinstance(file, Image) else Image(file)
    width, height = capture.photos.width, capture.photos.height
    if (width, height) != (image.width, image.height):
        raise CaptureError(
            f"the photos are {width}x{height}, but {image.name} is {image.width}x{image.height}; "
            "give the crop that it was encoded with"
        )
    dtype = np.dtype(f"uint{capture.photos.depth}")
    pictures = (_as_photographed(image, capture, index, dtype) for index in range(len(capture.names)))
    return score_pictures(pictures, capture, ssim, on_errors, ciede2000=ciede2000, lpips=lpips)


def _as_photographed(image: Image, capture: Capture, index: int, dtype: np.dtype) -> np.ndarray:
    """A near light comes from another direction at each place, so its picture is made in patches."""
    if capture.positions is None:
        return image.render(capture.lights[index], dtype=dtype)
    picture = np.empty((image.height, image.width, 3), dtype)
    patches = Grid(image.width, image.height, max(_NEAR_LIGHT_TILE, max(image.width, image.height) // 32))
    for box in map(patches.box, patches.covering(0, patches.whole(0))):
        light = capture.directions_at(box.x + (box.width - 1) / 2, box.y + (box.height - 1) / 2)[index]
        image.render(light, box, out=picture[box.within(patches.whole(0))])
    return picture
