"""Full-size crops of a photo beside the HSH fit and each preset, at a captured and at a held-out light."""

from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure

import rtifmt
from benchmarks import datasets, results
from rtifmt.interop import bases

SIDE = 160


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("name", type=click.Choice([item.name for item in datasets.ALL]), metavar="NAME")
@click.option("--work", type=click.Path(path_type=Path), default=results.WORK, help="Of benchmarks.quality.")
def main(data: Path, name: str, work: Path) -> None:
    """Writes WORK/crops.png from the files of capture NAME that benchmarks.quality has left there."""
    train, test = next(item for item in datasets.ALL if item.name == name).split(data)
    files = [path for preset in rtifmt.PRESETS if (path := work / preset / f"{name}.nrti").exists()]
    coefficients = bases.fit(bases.hsh, train.lights, next(train.photos.strips(train.photos.height)))
    top, left = (train.photos.height - SIDE) // 2, (train.photos.width - SIDE) // 2
    figure = Figure(figsize=((len(files) + 2) * (SIDE + 4) / 100 + 0.2, 2 * (SIDE + 4) / 100 + 0.2), dpi=100)
    for row, (kind, capture) in enumerate((("held out", test), ("captured", train))):
        index = int(np.abs(capture.lights[:, 2] - 0.6).argmin())
        light = capture.lights[index]
        fitted = bases.relight(bases.hsh, light[None], coefficients)[0].clip(0, 255).round().astype(np.uint8)
        pictures = {"photo": capture.photo(index), "HSH, 216 bpp": fitted}
        for path in files:
            image = rtifmt.open(path)
            pictures[f"{path.parent.name}, {8 * image.file_size / image.width / image.height:.1f} bpp"] = (
                image.render(light)
            )
        y = row * (SIDE + 4)
        figure.text(4, y + SIDE / 2, kind, rotation=90, va="center", size=9, transform=None)
        for column, (label, picture) in enumerate(pictures.items()):
            x = 20 + column * (SIDE + 4)
            figure.figimage(picture[top : top + SIDE, left : left + SIDE], x, y)
            if row:
                figure.text(x + SIDE / 2, y + SIDE + 7, label, ha="center", size=9, transform=None)
    figure.savefig(work / "crops.png")


if __name__ == "__main__":
    main()
