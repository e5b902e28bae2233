"""Checks the arguments of `encode`, without importing torch."""

from numbers import Integral, Real

from rtifmt.format.errors import ArgumentError
from rtifmt_encoder.presets import PRESETS, Preset

COLORS = ("rgb", "luminance")
DEVICES = ("auto", "cpu", "cuda")


def check_request(
    preset: object = "default",
    bpp: object = None,
    color: object = "rgb",
    holdout: object = 0,
    seed: object = 0,
    device: object = "auto",
) -> None:
    named = preset if not isinstance(preset, Preset) else "default"
    for name, value, choices in (
        ("preset", named, tuple(PRESETS)),
        ("color", color, COLORS),
        ("device", device, DEVICES),
    ):
        if value not in choices:
            raise ArgumentError(f"the {name} must be one of {', '.join(choices)}; got {value!r}")
    if bpp is not None and not (isinstance(bpp, Real) and 0.01 <= float(bpp) <= 1000):
        raise ArgumentError(f"bpp must be a number from 0.01 to 1000; got {bpp!r}")
    for name, value in (("holdout", holdout), ("seed", seed)):
        if not (isinstance(value, Integral) and 0 <= int(value) < 2**63):
            raise ArgumentError(f"{name} must be a whole number, 0 or more; got {value!r}")
