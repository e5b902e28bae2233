"""Imports of optional packages."""

from collections.abc import Iterator
from contextlib import contextmanager

from rtifmt.format.errors import MissingExtraError


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a missing package, imported in the block, into a message with the install line."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{feature} needs {error.name}: in the rtifmt source folder, run pip install ".[{extra}]"'
        ) from error
