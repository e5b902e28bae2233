"""Keeps the peak memory of one stage from adding to that of the next."""

import ctypes
import platform


def release_freed_memory() -> None:
    """glibc holds on to what threads have freed: hundreds of MB after a pass over the photos."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
