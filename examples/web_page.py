"""Makes a new folder to put on any static host: python web_page.py FILE.nrti FOLDER"""

import html
import shutil
import sys
from pathlib import Path

from rtifmt_decoder.web import page

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<script type="module" src="rti-viewer.js"></script>
<main style="max-width: 60rem; margin: auto; font-family: sans-serif">
  <h1>{title}</h1>
  <p>Drag to move the light.</p>
  <rti-viewer src="image.nrti" style="height: 70vh"></rti-viewer>
</main>
"""


def main(source: Path, folder: Path) -> None:
    title = html.escape(page.title_of(source))
    folder.mkdir(parents=True)
    shutil.copyfile(source, folder / "image.nrti")
    (folder / "rti-viewer.js").write_bytes(page.module())
    (folder / "index.html").write_text(PAGE.format(title=title), encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
