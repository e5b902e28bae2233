"""Where the tools in use put a capture's light file and photos."""

import re
from pathlib import Path

from rtifmt.capture.lightfile import LightFile, read_text
from rtifmt.capture.lighttext import read_diligent, read_table
from rtifmt.capture.listing import entries, photos_in, some_of
from rtifmt.capture.relight import read_dome, read_project
from rtifmt.format.errors import CaptureError

ASSEMBLY, EXPORTS, CROPPED = "assembly-files", "jpeg-exports", "cropped-files"
"""The folders of an RTIBuilder project."""
_DILIGENT = "light_directions.txt"
_PHOTO_FOLDERS = {EXPORTS, "images", "photos", "jpg", "jpeg", "png", "tif", "tiff"}


def read_light_file(path: Path) -> LightFile:
    name = path.name.lower()
    if name.endswith(".relight"):
        return read_project(path)
    if name.endswith(".dome"):
        return read_dome(path)
    return read_diligent(path) if name == _DILIGENT else read_table(path)


def light_files_of(folder: Path) -> list[Path]:
    """The light files of the most informative kind that `folder` has; none if it is not a capture."""
    here = entries(folder)

    def ending(*endings: str) -> list[Path]:
        return [path for path in here if path.name.lower().endswith(endings) and path.is_file()]

    resolved = folder.resolve()
    return (
        ending(".relight")
        or [path for path in here if path.name.lower() == _DILIGENT and path.is_file()]
        or ending(".lp")
        or _assembly_files(folder / ASSEMBLY, cropped=bool(photos_in(folder / CROPPED)))
        or ending(".dome")
        or [path for path in here if path.name == "light_train" and path.is_file()]
        or [path for path in ending(".csv", ".tsv", "lights.txt") if _may_be_lights(path)]
        or [path for path in [resolved.parent / f"light_{resolved.name}"] if path.is_file()]
        or (
            _assembly_files(resolved.parent / ASSEMBLY, cropped=resolved.name == CROPPED)
            if resolved.name in (EXPORTS, CROPPED)
            else []
        )
    )


def find_light_file(folder: Path) -> Path:
    found = light_files_of(folder)
    if not found:
        inside = [path.name for path in entries(folder) if path.is_dir() and light_files_of(path)]
        advice = (
            f"name one of the captures inside it ({some_of(inside)})"
            if inside
            else "name one with --lights, or find the lights on a reflective sphere with --sphere X,Y,R"
        )
        raise CaptureError(f"{folder} has no light file (.lp, .relight, .dome or .csv); {advice}")
    if len(found) > 1 and len({read_text(path) for path in found}) > 1:
        names = some_of([path.name for path in found])
        raise CaptureError(f"{folder} has several light files ({names}); choose one with --lights")
    return found[0]


def photo_folder(root: Path, light_file: Path | None = None) -> Path:
    """`root`, or the sub-folder in which its tool keeps the photos that go with `light_file`."""
    if light_file is not None:
        if light_file.stem.endswith("_cropped") and photos_in(root / CROPPED):
            return root / CROPPED
        split = root / light_file.name.removeprefix("light_")
        if light_file.name.startswith("light_") and photos_in(split):
            return split
    inside = [path for path in entries(root) if path.name.lower() in _PHOTO_FOLDERS]
    return max([root, *inside], key=lambda folder: len(photos_in(folder)))


def root_of(light_file: Path) -> Path:
    """The capture folder to which `light_file` belongs."""
    folder = light_file.parent
    return folder.resolve().parent if folder.resolve().name == ASSEMBLY else folder


def _assembly_files(folder: Path, cropped: bool) -> list[Path]:
    """RTIBuilder writes a file for the cropped photos, one for the chosen ones, and one for all."""
    files = [path for path in entries(folder) if path.suffix.lower() == ".lp"]
    of_crop = [path for path in files if path.stem.endswith("_cropped")]
    chosen = [path for path in files if not path.stem.endswith(("_cropped", "_OriginalSet"))]
    return (of_crop if cropped else []) or chosen or [path for path in files if path not in of_crop] or files


def _may_be_lights(path: Path) -> bool:
    """Whether a table is worth reading as lights: folders also hold catalogues and camera logs."""
    if re.search(r"light|(?<![a-z])(leds?|dome|dirs?|directions?)(?![a-z])", path.stem.lower()):
        return True
    try:
        read_table(path)
    except CaptureError:
        return False
    return True
