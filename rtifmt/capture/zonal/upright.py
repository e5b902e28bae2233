"""Zonal frames and portraits as a person sees them: upright, and in sRGB."""

import numpy as np
import pyvips

from rtifmt.capture.icc import Profile
from rtifmt.capture.photofile import PhotoFile, read_whole, reading
from rtifmt.format import srgb

_TURNS = {2: (0, True), 3: (2, False), 4: (2, True), 5: (3, True), 6: (3, False), 7: (1, True), 8: (1, False)}
"""For each EXIF orientation: quarter turns anticlockwise, and whether to mirror left and right after."""


def read_upright(photo: PhotoFile) -> np.ndarray:
    """uint8 or uint16 [H, W, 3]."""
    samples = read_whole(photo)
    if photo.white_balance is not None:
        samples = srgb.developed(np.linspace(0, 1, 1 << 16), 16)[samples]
    elif not photo.profile.looks_like(Profile(None)):
        with reading(photo.path):
            names = ("b-w", "grey16") if photo.channels == 1 else ("srgb", "rgb16")
            image = pyvips.Image.new_from_array(samples, interpretation=names[samples.itemsize - 1]).copy()
            image.set_type(pyvips.GValue.blob_type, "icc-profile-data", photo.profile.data)
            samples = image.icc_transform("srgb", embedded=True, intent="relative", depth=photo.depth).numpy()
    turns, mirrored = _TURNS.get(photo.orientation, (0, False))
    samples = np.rot90(samples, turns)[:, :: -1 if mirrored else 1]
    return np.ascontiguousarray(np.broadcast_to(samples, (*samples.shape[:2], 3)))


def upright_size(photo: PhotoFile) -> tuple[int, int]:
    """Width and height."""
    return (photo.height, photo.width) if 5 <= photo.orientation <= 8 else (photo.width, photo.height)


def upright_lights(lights: np.ndarray, photo: PhotoFile) -> np.ndarray:
    """`lights` [N, 3] on the axes of the stored `photo`, on those of the upright one."""
    turns, mirrored = _TURNS.get(photo.orientation, (0, False))
    x, y, z = lights.T
    for _ in range(turns):
        x, y = -y, x
    return np.stack([-x if mirrored else x, y, z], axis=1)
