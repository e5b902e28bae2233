"""The time and memory that a piece of work takes. Linux only."""

import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

MAX_SECONDS, MAX_MEGABYTES = 1.0, 200.0


class Usage(NamedTuple):
    seconds: float
    """Of CPU time on all threads, which other load on the machine changes little."""
    megabytes: float
    """The peak of resident memory, above its level at the start."""

    @property
    def excessive(self) -> bool:
        return self.seconds > MAX_SECONDS or self.megabytes > MAX_MEGABYTES


def measure(work: Callable[[], object]) -> Usage:
    Path("/proc/self/clear_refs").write_text("5")  # starts a new peak
    before, start = _peak_megabytes(), time.process_time()
    work()
    return Usage(time.process_time() - start, _peak_megabytes() - before)


def _peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6
