"""Four upright monitors of 2 x 4 blocks in an arc, and eleven cameras. Angles are in degrees."""

import numpy as np
from scipy.spatial.transform import Rotation

CAMERAS = {
    "centre": (0, 0),
    "left": (-80, 0),
    "right": (80, 0),
    "centre-left": (-40, 0),
    "centre-right": (40, 0),
    "centre-top": (0, 35),
    "centre-bottom": (0, -35),
    "left-top": (-80, 35),
    "right-top": (80, 35),
    "left-bottom": (-80, -35),
    "right-bottom": (80, -35),
}
"""Azimuth and elevation. The order keeps the widest coverage when only the first few are faced."""

_BLOCKS = [
    (-70 + 40 * monitor + 20 * column, 36 - 24 * row)
    for monitor in range(4)
    for row in range(4)
    for column in range(2)
]


def _towards(azimuth: float, elevation: float) -> np.ndarray:
    """[3, 3]: from the axes of something at that place that faces the subject, to the rig's."""
    return Rotation.from_euler("xy", [-elevation, azimuth], degrees=True).as_matrix()


def block_lights(camera: str) -> np.ndarray:
    """[32, 3] unit directions, on the axes of `camera`."""
    return np.array([_towards(*block)[:, 2] for block in _BLOCKS]) @ _towards(*CAMERAS[camera])


def view_of(facing: str, camera: str) -> np.ndarray:
    """[3, 3]: how a subject that faces one camera is turned, as another sees it."""
    return _towards(*CAMERAS[camera]).T @ _towards(*CAMERAS[facing])


def group_of(facing: str) -> list[str]:
    """The cameras that take pictures together: the central five, or the three on one side."""
    return [camera for camera in CAMERAS if camera.split("-")[0] == facing.split("-")[0]]
