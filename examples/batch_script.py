"""Saves a raking view and a normal map of every `.nrti` in a folder: python batch_script.py FOLDER OUT"""

import sys
from pathlib import Path

import rtifmt
from rtifmt.interop.renders import Lamps, save_render
from rtifmt_decoder.lights import light_from_angles


def main(folder: Path, out: Path) -> int:
    """Returns the number of files that failed. One bad file does not stop the rest."""
    out.mkdir(parents=True, exist_ok=True)
    raking, failures = Lamps([light_from_angles(azimuth=135, elevation=20)]), 0
    for path in sorted(folder.glob("*.nrti")):
        try:
            image = rtifmt.open(path)
            save_render(image, out / f"{path.stem}-raking.jpg", raking)
            save_render(image, out / f"{path.stem}-normals.png", raking, mode="normals")
        except rtifmt.Error as error:
            print(error, file=sys.stderr)
            failures += 1
    return failures


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(1 if main(Path(sys.argv[1]), Path(sys.argv[2])) else 0)
