"""Evenly spread light directions."""

import numpy as np


def spiral(z: np.ndarray, first: float = 0, turn: float = 0) -> np.ndarray:
    """float64 [N, 3] unit vectors at the heights `z`, each a golden angle round from the one before.

    The azimuths start at `first` such angles, plus `turn` radians.
    """
    azimuth, ring = (
        turn + (np.arange(len(z)) + first) * np.pi * (3 - np.sqrt(5)),
        np.sqrt(np.maximum(1 - z * z, 0)),
    )
    return np.stack([ring * np.cos(azimuth), ring * np.sin(azimuth), z], axis=1)


def sphere_points(count: int, lowest: float = -1.0) -> np.ndarray:
    """[count, 3] of equal solid angle, from the height `lowest` up."""
    return spiral(lowest + (1 - lowest) * (np.arange(count) + 0.5) / count)
