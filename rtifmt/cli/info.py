"""`rtifmt info`"""

import json
from pathlib import Path

import click

from rtifmt.cli.text import echo_table, size_text


@click.command("info")
@click.argument("file", type=click.Path(path_type=Path), metavar="IN.nrti")
@click.option("--json", "as_json", is_flag=True, help="Print everything, with the lights, as JSON.")
def command(file: Path, as_json: bool) -> None:
    """Describe a file from its header."""
    from rtifmt.format.describe import describe

    facts = describe(file)
    if as_json:
        click.echo(json.dumps(facts, indent=2))
        return
    widths = "-".join(map(str, [facts["latents"], *(outputs for outputs, _, _ in facts["layers"])]))
    rows = {
        "Picture": f"{facts['width']}x{facts['height']}, {facts['color']}, {facts['depth']}-bit",
        "Levels": f"0 to {facts['levels'] - 1}",
        "Size": f"{size_text(facts['bytes'])}, {facts['bpp']:.2f} bpp, format version {facts['version']}",
        "Network": f"{widths} {facts['activation']}",
        "Lights": str(len(facts["lights"])),
        "Held out": ", ".join(facts["held_out"]),
        "Pixel size": f"{facts['pixel_size_mm']:g} mm" if facts["pixel_size_mm"] else "",
        "Colour": f"ICC profile of {size_text(facts['icc_bytes'])}" if facts["icc_bytes"] else "sRGB",
        "Writer": ", ".join(f"{key}={value}" for key, value in facts["writer"].items()),
        "Metadata": ", ".join(f"{key}={value}" for key, value in facts["metadata"].items()),
    }
    echo_table({label: value for label, value in rows.items() if value})
