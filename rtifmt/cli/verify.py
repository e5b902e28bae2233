"""`rtifmt verify`"""

import sys
from pathlib import Path

import click

from rtifmt.cli.text import printable


@click.command("verify")
@click.argument("file", type=click.Path(path_type=Path), metavar="IN.nrti")
def command(file: Path) -> None:
    """Check every byte of a file, and name each damaged part."""
    from rtifmt.format.container import Container
    from rtifmt.format.reader import Reader

    reader = Reader(Container(file))
    faults = reader.faults()
    for fault in faults:
        click.echo(f"Error: {printable(str(fault))}", err=True)
    if faults:
        sys.exit(1)
    click.echo(printable(f"{file}: OK, {len(reader.container.entries)} chunks"))
