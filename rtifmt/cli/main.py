"""The `rtifmt` command. Each module of this package with a `command` is a subcommand."""

import importlib
import sys

import click

from rtifmt.cli.text import printable
from rtifmt.format.errors import Error

COMMANDS = (
    "encode",
    "render",
    "view",
    "export",
    "info",
    "verify",
    "eval",
    "check",
    "lights",
    "batch",
    "synth",
    "demo",
)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"rtifmt.cli.{cmd_name}").command if cmd_name in COMMANDS else None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rtifmt")
def cli() -> None:
    """Encode, relight, inspect and share relightable images."""


def main() -> None:
    try:
        cli()
    except Error as error:
        sys.exit(f"Error: {printable(str(error))}")
