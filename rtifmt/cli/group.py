"""A group whose subcommands are the `command` of modules, each imported only when it is needed."""

import importlib
from collections.abc import Sequence
from typing import Any

import click


class LazyGroup(click.Group):
    def __init__(self, *, package: str, modules: Sequence[str], **rest: Any) -> None:
        super().__init__(**rest)
        self._package, self._modules = package, modules

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._modules:
            return None
        return importlib.import_module(f"{self._package}.{cmd_name}").command
