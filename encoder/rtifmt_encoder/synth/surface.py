"""The shape to photograph, from a mesh file or a height field."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyvips

from rtifmt.capture.photofile import read_header, read_whole, reading
from rtifmt.extras import needs_extra
from rtifmt.format import srgb
from rtifmt.format.errors import ArgumentError, FormatError
from rtifmt_encoder.synth.settings import Settings

CLAY = (0.62, 0.47, 0.34)
"""The linear colour of a surface that is given none."""

_MESHES = (".obj", ".ply", ".glb")
_PICTURES = (".png", ".tif", ".tiff", ".jpg", ".jpeg", ".webp")
_MESH_MARGIN = 1.04
_DETAIL = 2
"""The most samples of a picture that are kept across one pixel of the photos."""


@dataclass(frozen=True)
class Surface:
    vertices: np.ndarray
    """float [V, 3] on the lights' axes. The view is centred on x = y = 0."""
    faces: np.ndarray
    """Integer [F, 3]."""
    view: tuple[float, float]
    """The width and height that the photos show, in the vertices' unit."""
    albedo: np.ndarray | None = None
    """Linear float32 [H, W, 3], stretched over the view."""


def load_surface(path: Path, settings: Settings) -> Surface:
    suffix, most = path.suffix.lower(), _DETAIL * settings.size
    if suffix not in _MESHES + _PICTURES:
        raise ArgumentError(
            f"{path} must be a mesh ({', '.join(_MESHES)}) or a height field ({', '.join(_PICTURES)})"
        )
    albedo = None if settings.albedo is None else _albedo(Path(settings.albedo), most)
    if suffix in _MESHES:
        return _mesh(path, settings.rotate, albedo)
    if any(settings.rotate):
        raise ArgumentError(f"only a mesh can be rotated, and {path} is a height field")
    levels = read_picture(path, most).mean(axis=2)
    return height_field(levels * settings.relief * max(levels.shape), albedo)


def height_field(heights: np.ndarray, albedo: np.ndarray | None = None) -> Surface:
    """The surface through `heights`, float [H, W] in pixels, top row first. It fills the view."""
    rows, columns = heights.shape
    # A ring of vertices beyond the view, or the half pixel outside the outer samples would be empty.
    z = np.pad(heights, 1, mode="edge")
    x, y = np.meshgrid(np.arange(columns + 2) - (columns + 1) / 2, (rows + 1) / 2 - np.arange(rows + 2))
    index = np.arange(z.size).reshape(z.shape)
    corners = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=-1)
    faces = corners[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return Surface(np.stack([x, y, z], axis=-1).reshape(-1, 3), faces, (columns, rows), albedo)


def read_mesh(path: Path, degrees: tuple[float, float, float], textured: bool = False) -> Any:
    """A `trimesh.Trimesh` with the file's own vertices, turned about x, then y, then z.

    Only if `textured` does it keep its texture coordinates.
    """
    if path.suffix.lower() not in _MESHES:
        raise ArgumentError(f"{path} must be a mesh ({', '.join(_MESHES)})")
    with needs_extra("synth", "Reading a mesh"):
        import trimesh
    with reading(path):
        file = io.BytesIO(path.read_bytes())  # nameless, so that trimesh opens no file that it refers to
        try:
            mesh = trimesh.load_mesh(
                file, path.suffix.lower()[1:], process=False, skip_materials=not textured
            )
            corners = mesh.triangles
        except Exception as error:  # trimesh has no error type of its own for a damaged file
            raise FormatError(f"{path} is damaged, or not the kind of mesh that its name says") from error
    if not len(corners):
        raise FormatError(f"{path} holds no triangles")
    if not np.isfinite(mesh.vertices).all():
        raise FormatError(f"{path} has vertices that are not finite")
    mesh.apply_transform(trimesh.transformations.euler_matrix(*np.radians(degrees)))
    if mesh.extents[:2].min() <= 1e-9 * mesh.extents.max():
        raise ArgumentError(f"{path} is seen edge-on; turn it towards +z with --rotate")
    return mesh


def _mesh(path: Path, degrees: tuple[float, float, float], albedo: np.ndarray | None) -> Surface:
    mesh = read_mesh(path, degrees)
    # Texture seams split vertices, and the shading would show them.
    mesh.merge_vertices(merge_tex=True, merge_norm=True)
    width, height, _ = _MESH_MARGIN * mesh.extents
    centred = np.asarray(mesh.vertices - mesh.bounds.mean(axis=0))
    return Surface(centred, np.asarray(mesh.faces), (width, height), albedo)


def _albedo(path: Path, most: int) -> np.ndarray:
    return (srgb.to_linear(read_picture(path, most)) * np.ones(3)).astype(np.float32)


def read_picture(path: Path, most: int) -> np.ndarray:
    """float32 [H, W, 1 or 3] in 0..1, as stored, shrunk to at most `most` pixels a side."""
    samples = read_whole(read_header(path))
    image = pyvips.Image.new_from_array(samples).cast("float") / np.iinfo(samples.dtype).max
    if (scale := most / max(image.width, image.height)) < 1:
        image = image.resize(scale, kernel="linear")
    return np.atleast_3d(image.numpy())
