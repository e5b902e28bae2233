"""Ways to name light directions: x right, y up, z towards the camera."""

import math

import numpy as np

from rtifmt_decoder.arguments import check_count, check_number

MAX_FRAMES = 3600


def light_from_angles(azimuth: float, elevation: float) -> np.ndarray:
    """The unit light, float64 [3], for angles in degrees.

    `azimuth` runs anticlockwise from the picture's right, so 90 is its top. `elevation` is 0 for raking light
    and 90 at the camera.
    """
    turn = math.radians(check_number("azimuth", azimuth, -1e6, 1e6))
    rise = math.radians(check_number("elevation", elevation, -90, 90))
    return np.array([math.cos(turn) * math.cos(rise), math.sin(turn) * math.cos(rise), math.sin(rise)])


def full_turn(frames: int, start: float) -> list[float]:
    """`frames` even steps round a circle, in degrees, which loop without a repeat."""
    count, first = check_count("frames", frames, MAX_FRAMES), check_number("the angle", start, -1e6, 1e6)
    return [(first + 360 * i / count) % 360 for i in range(count)]


def half_vectors(lights: np.ndarray) -> np.ndarray:
    """The unit vectors [..., 3] midway between unit `lights` and the camera; zero for a light right behind."""
    between = lights + np.array([0, 0, 1])
    return between / np.maximum(np.linalg.norm(between, axis=-1, keepdims=True), 1e-12)
