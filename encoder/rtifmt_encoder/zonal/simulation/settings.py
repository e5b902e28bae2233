"""What can be chosen about a simulated capture. Imports nothing heavy, so the CLI can show the defaults."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from rtifmt.format.errors import ArgumentError
from rtifmt.format.output import PathLike

_COUNTS = {"size": (32, 4096), "expressions": (1, 100), "facings": (1, 11), "seed": (0, 2**31 - 1)}


@dataclass(frozen=True)
class Simulation:
    albedo: PathLike | None = None
    normal_map: PathLike | None = None
    """Pictures over the mesh's texture coordinates: sRGB colour, and tangent-space normals."""
    flip_textures: bool = False
    """The pictures are upside down on this mesh."""
    rotate: tuple[float, float, float] = (0, 0, 0)
    """Degrees anticlockwise about x, then y, then z, after which the mesh faces +z with y up."""
    zoom: float = 1.0
    """At 1 the whole mesh is in view. Zooming in keeps its top."""
    size: int = 256
    """The side of the frames."""
    expressions: int = 3
    facings: int = 11
    all_cameras: bool = False
    """The cameras beside the one that is faced take pictures too."""
    wobble: float = 4.0
    """The usual movement from one frame to the next, in pixels."""
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (low, high) in _COUNTS.items():
            value = getattr(self, name)
            if not (isinstance(value, Integral) and low <= int(value) <= high):
                raise ArgumentError(f"{name} must be a whole number from {low} to {high}; got {value!r}")
        for name, least, most in (("zoom", 0.25, 4), ("wobble", 0, self.size / 8)):
            value = getattr(self, name)
            if not (isinstance(value, Real) and least <= float(value) <= most):
                raise ArgumentError(f"{name} must be a number from {least:g} to {most:g}; got {value!r}")
        if len(self.rotate) != 3 or not all(map(math.isfinite, self.rotate)):
            raise ArgumentError(f"rotate must be three angles in degrees; got {self.rotate!r}")
