"""Time, memory and quality on captures of 12 and 48 megapixels. Needs Linux or macOS, and a quiet machine."""

import os
import subprocess
import sys
import time
from pathlib import Path

import click
import numpy as np
import PIL.Image

import rtifmt
from benchmarks import large_captures, results
from rtifmt.quality import metrics

SIZES = {"12mp": (4000, 3000), "48mp": (8000, 6000)}
LIGHTS = ((0.5, 0.3, 0.8), (-0.9, 0.2, 0.25))

_FIRST_VIEW = """
import sys, time
from rtifmt import open
started = time.perf_counter()
open(sys.argv[1]).render((0.5, 0.3, 0.8), {})
print(time.perf_counter() - started)
"""


def run(*arguments: object) -> tuple[float, float, str]:
    """Seconds, peak resident megabytes and output of a fresh Python."""
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"{arguments} failed")
    return (
        time.perf_counter() - started,
        usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
        output,
    )


def unit_j(folder: Path) -> float:
    started = time.perf_counter()
    for path in folder.glob("*.jpg"):
        with PIL.Image.open(path) as photo:
            photo.load()
    return time.perf_counter() - started


def encoding(work: Path, name: str, presets: list[str]) -> list[list[str]]:
    j, rows = unit_j(work / name), []
    for preset in presets:
        file = work / f"{name}-{preset}.nrti"
        seconds, peak, _ = run("-m", "rtifmt", "encode", work / name, file, "--preset", preset, "--force")
        bpp = 8 * file.stat().st_size / np.prod(SIZES[name])
        rows.append(
            [name, f"`{preset}`", f"{seconds:.1f}", f"{seconds / j:.1f}", f"{peak:.0f}", f"{bpp:.1f}"]
        )
    return rows


def first_views(file: Path) -> list[list[str]]:
    rows = []
    for label, arguments in (
        ("Whole (level 2, 2000x1500)", "level=2"),
        ("Zoomed in (1920x1080)", "(3000, 2500, 1920, 1080)"),
    ):
        runs = [run("-c", _FIRST_VIEW.format(arguments), file) for _ in range(4)]
        rows.append(
            [
                label,
                f"{min(float(output) for _, _, output in runs):.2f}",
                f"{min(run[0] for run in runs):.2f}",
                f"{runs[-1][1]:.0f}",
            ]
        )
    return rows


def levels(file: Path) -> list[str]:
    """Each level's RGB PSNR against the box-filtered full render, under the worse of two lights."""
    image, worst = rtifmt.open(file), {}
    for light in LIGHTS:
        picture = image.render(light)
        for level in range(1, 6):
            height, width = len(picture) // 2, picture.shape[1] // 2
            picture = sum(
                picture[y : 2 * height : 2, x : 2 * width : 2] * np.float32(0.25)
                for y in (0, 1)
                for x in (0, 1)
            )
            score = metrics.psnr(
                metrics.rmse(image.render(light, (0, 0, width, height), level), picture, 255)
            )
            worst[level] = min(worst.get(level, score), score)
    return [f"{score:.1f}" for score in worst.values()]


def insets(data: Path, work: Path) -> list[list[str]]:
    """Held-out luma PSNR of three captures inside the 12 MP one, and encoded alone from the same pixels."""
    image, rows = rtifmt.open(work / "12mp-default.nrti"), []
    for item, (x, y) in large_captures.INSETS.items():
        test, box = large_captures.photos_of(data, item)[1], (x, y, 320, 320)
        alone = rtifmt.encode(
            work / "12mp", work / "inset.nrti", force=True, options=rtifmt.CaptureOptions(crop=box)
        )
        inside = [
            metrics.psnr(
                metrics.rmse(metrics.luma(image.render(light, box)), metrics.luma(test.photo(i)), 255)
            )
            for i, light in enumerate(test.lights)
        ]
        rows.append(
            [
                item.capture,
                f"{np.mean(inside):.2f}",
                f"{rtifmt.compare(alone.path, test, ssim=False).psnr:.2f}",
            ]
        )
    return rows


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--work", type=click.Path(path_type=Path), default=results.WORK, help="For 0.8 GB of captures.")
def main(data: Path, work: Path) -> None:
    """The captures are built on the first run from DATA/synthmulti."""
    for name, size in SIZES.items():
        large_captures.build(data, work / name, *size)
    rows = encoding(work, "12mp", ["fast", "default"]) + encoding(work, "48mp", ["default"])
    tables = [
        results.markdown(["Capture", "Preset", "Seconds", "J", "Peak MB", "bpp"], rows),
        results.markdown(
            ["First view of 48mp", "Seconds after import", "The whole process", "Peak MB"],
            first_views(work / "48mp-default.nrti"),
        ),
        results.markdown(
            ["Level", *"12345"], [[name, *levels(work / f"{name}-default.nrti")] for name in SIZES]
        ),
        results.markdown(["Capture", "Inside 12mp", "Alone"], insets(data, work)),
    ]
    print("\n\n".join(tables))


if __name__ == "__main__":
    main()
