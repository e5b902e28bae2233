"""`rtifmt zonal patterns`"""

from pathlib import Path
from typing import Any

import click

from rtifmt import zonal
from rtifmt.cli.parameters import PATH, Numbers
from rtifmt.cli.text import printable


@click.command("patterns", context_settings={"show_default": True})
@click.argument("out", type=PATH)
@click.option("--monitors", default=4, help="How many stand side by side.")
@click.option("--size", type=Numbers("WxH", int, "x"), default="1080x1920", help="The pixels of each.")
@click.option("--blocks", type=Numbers("WxH", int, "x"), default="2x4", help="Across and down each.")
@click.option("--full-on", default=1.0, help="Its linear brightness. At 0.06 one exposure suits all frames.")
@click.option("--force", is_flag=True, help="Replace an earlier sequence in OUT.")
def command(out: Path, **options: Any) -> None:
    """Write the screen sequence: Full On, a block, Full On, ..."""
    count = len(zonal.patterns(out, **options))
    click.echo(printable(f"Wrote {count} pictures, with {count // 2} blocks, to {out}."))
