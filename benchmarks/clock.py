"""Times calls and commands."""

import os
import subprocess
import sys
import time
from collections.abc import Callable


def python(*arguments: object, **environment: str) -> str:
    """The output of a fresh Python."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, check=True, capture_output=True, text=True, env=os.environ | environment
    ).stdout


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def best_seconds(work: Callable[[], object], rounds: int) -> float:
    """The quickest of `rounds`, after one to warm up."""
    work()
    return min(seconds(work) for _ in range(rounds))
