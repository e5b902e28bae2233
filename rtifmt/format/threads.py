"""Spreads work that releases the GIL over threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> list[Result]:
    """`function` of each item, in order, on `threads` threads (default: one a core).

    No thread outlives the call, so a forked child inherits no dead pool.
    """
    work = list(items)
    count = min(threads or usable_cores(), len(work))
    if count <= 1:
        return [function(item) for item in work]
    pool = ThreadPoolExecutor(count)
    try:
        return list(pool.map(function, work))
    finally:
        pool.shutdown(cancel_futures=True)
