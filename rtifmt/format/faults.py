"""Checks every chunk of a container, and goes on past those that fail."""

from collections.abc import Callable, Collection, Iterable
from functools import partial

from rtifmt.format.container import Container
from rtifmt.format.errors import FormatError
from rtifmt.format.threads import thread_map

Check = Callable[[], object]


def faults_of(container: Container, checks: Iterable[Check], known: Collection[str]) -> list[FormatError]:
    """`checks` read the chunks with `known` tags. Of the others only the checksum is tested."""
    if cut_short := _fault_of(container.check_whole):
        return [cut_short]
    others: Iterable[Check] = (
        partial(container.stored, entry, f"the chunk {entry.tag}") for entry in container.skippable(known)
    )
    return [fault for fault in thread_map(_fault_of, [*checks, *others]) if fault]


def _fault_of(check: Check) -> FormatError | None:
    try:
        check()
    except FormatError as error:
        return FormatError(str(error))  # without the traceback, which would keep the chunk's arrays alive
    return None
