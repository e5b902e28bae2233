"""Public names that are imported on first use."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any

from rtifmt.extras import needs_extra


def resolver(module: str, homes: Mapping[str, str], extra: str) -> Callable[[str], Any]:
    """The `__getattr__` of `module`. `homes` has each name's own module; `extra` brings what they import."""

    def resolve(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        with needs_extra(extra, f"{module}.{name}"):
            return getattr(importlib.import_module(homes[name]), name)

    return resolve
