"""One module a kind of file. The runner and the tests find them by listing this folder."""

import importlib
import pkgutil
from pathlib import Path
from typing import Protocol, cast

from fuzz.mutation import Mutator

NAMES = sorted(module.name for module in pkgutil.iter_modules(__path__))


class Target(Protocol):
    def seeds(self, folder: Path) -> list[bytes]:
        """Valid inputs. Called once, before `run`, with an empty scratch folder."""

    def mutate(self, data: bytes, mutator: Mutator) -> bytes:
        """A variation of `data`, which may itself be malformed."""

    def run(self, data: bytes, folder: Path) -> None:
        """Read `data` as a user would. It may raise `rtifmt.Error`, and nothing else."""


def load(name: str) -> Target:
    return cast(Target, importlib.import_module(f"{__name__}.{name}"))
