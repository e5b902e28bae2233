"""`rtifmt zonal`"""

import click

from rtifmt.cli.group import LazyGroup

COMMANDS = ("patterns", "simulate", "prepare", "train", "relight", "bake")


@click.group("zonal", cls=LazyGroup, package=__name__, modules=COMMANDS)
def command() -> None:
    """Relight photos and videos of one subject with a model pack."""
