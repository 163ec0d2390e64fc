"""Gives freed memory back to the system. glibc keeps it otherwise, so a process would stay as large as its peak."""

import ctypes

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # Other C libraries have no need of it.


def trim() -> None:
    """Call this only when idle, since the next large page pays to map the memory again."""
    if _malloc_trim:
        _malloc_trim(0)
