"""Moved copies of an OLAT and its reference, so that the diffusion model knows the subject in any place."""

from collections.abc import Iterator

import cv2
import numpy as np

from rtifmt.capture.zonal.motion import flow_between
from rtifmt_decoder.lights import turned
from rtifmt_encoder.zonal.frames import Frames

_DEGREES, _ZOOM, _SHIFT = 4.0, 0.05, 0.025
_BULGES, _BULGE = 9, 0.009
"""A smooth warp on a grid of this side makes the model follow the reference, not a few remembered faces."""
_SHADING = 0.25
"""The spread of the log of a smooth gain on each reference.

A subject that faces a side camera is lit from one side by Full On, and only such frames have back light.
The model must learn from them to light a photo that is lit from the front.
"""


def variants(
    frames: Frames, olat: int, count: int, size: tuple[int, int], amount: float, rng: np.random.Generator
) -> Iterator[tuple[list[np.ndarray], np.ndarray]]:
    """`count` times: the OLAT and any reference, each uint8 of the width and height `size`, and the light.

    A reference is carried half way to the Full-On frame on the OLAT's other side. Left where it is, it would
    teach the model to move the subject at random. `amount` 0 leaves out the random changes.
    """
    around = [frames.pictures[n] for n in frames.references[olat] if n >= 0]
    halves = [flow_between(a, b) / 2 for a, b in zip(around, around[::-1], strict=True)]
    shape, centred = np.array(frames.pictures.shape[2:0:-1]), np.indices(size[::-1], np.float32)[::-1]
    centred = np.moveaxis(centred, 0, -1) - (np.array(size, np.float32) - 1) / 2
    for number in range(count):
        degrees, zoom, *shift = amount * rng.normal(size=4) * (_DEGREES, _ZOOM, _SHIFT, _SHIFT)
        # Rows run downwards, so sampling at these places turns the picture anticlockwise.
        matrix = cv2.getRotationMatrix2D((0, 0), -degrees, float(np.exp(zoom)))
        matrix[:, 2] = (shape - 1) / 2 + shape * shift
        places = cv2.transform(centred, matrix)
        bulges = rng.normal(0, amount * _BULGE * min(size), (_BULGES, _BULGES, 2)).astype(np.float32)
        places = cv2.add(places, cv2.resize(bulges, size, interpolation=cv2.INTER_CUBIC))
        pictures = [_sampled(frames.pictures[olat], places)]
        if around:
            reference = _sampled(around[number % 2], places - _sampled(halves[number % 2], places))
            gains = cv2.resize(np.exp(amount * rng.normal(0, _SHADING, (3, 3))).astype(np.float32), size)
            pictures.append(cv2.convertScaleAbs(reference * gains[..., None]))
        yield pictures, turned(frames.lights[olat], degrees)


def _sampled(picture: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(picture, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
