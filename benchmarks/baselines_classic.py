"""Least-squares fits of photos, uint8 [N, H, W, 3] under unit lights [N, 3], as `.ptm` and `.rti` files."""

import numpy as np

from rtifmt.interop import bases


def rgb_ptm(photos: np.ndarray, lights: np.ndarray) -> bytes:
    return _ptm_file("RGB", bases.fit(bases.ptm, lights, photos))


def lrgb_ptm(photos: np.ndarray, lights: np.ndarray) -> bytes:
    """One polynomial a pixel, times the colour that then fits best."""
    grey = photos.mean(axis=3, keepdims=True, dtype=np.float32)
    tint = (photos * grey).sum(axis=0) / np.maximum(np.square(grey).sum(axis=0), 1e-6)
    strongest = np.maximum(tint.max(axis=2, keepdims=True), 1e-6)
    colours = np.rint(255 * tint / strongest).astype(np.uint8)
    return _ptm_file("LRGB", bases.fit(bases.ptm, lights, grey) * strongest) + colours[::-1].tobytes()


def hsh_rti(photos: np.ndarray, lights: np.ndarray) -> bytes:
    levels, step, zero = _quantised(bases.fit(bases.hsh, lights, photos) / 255)
    height, width, _, terms = levels.shape
    header = f"#HSH1.2\n3\n{width} {height} 3\n{terms} 2 1\n".encode()
    return header + np.array([255 * step, -zero * step], "<f4").tobytes() + levels.tobytes()


def _ptm_file(kind: str, coefficients: np.ndarray) -> bytes:
    levels, step, zero = _quantised(coefficients)
    height, width, _, _ = levels.shape
    scales, biases = " ".join(f"{n:.9f}" for n in step), " ".join(f"{n:.0f}" for n in zero)
    header = f"PTM_1.2\nPTM_FORMAT_{kind}\n{width}\n{height}\n{scales}\n{biases}\n".encode()
    return header + np.moveaxis(levels[::-1], 2, 0).tobytes()


def _quantised(coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """uint8 [H, W, channels, terms] from [terms, H, W, channels], with each term's step and level of zero."""
    values = np.moveaxis(coefficients, 0, -1)
    low, high = values.min(axis=(0, 1, 2), initial=0), values.max(axis=(0, 1, 2), initial=0)
    # One level is spare, because PTM needs zero to fall on a whole one.
    step = np.maximum(high - low, 1e-6) / 254
    zero = np.ceil(-low / step)
    return np.rint(values / step + zero).astype(np.uint8), step, zero
