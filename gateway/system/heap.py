"""Gives freed memory back to the system. glibc keeps it otherwise, so a process would stay as large as its peak."""

import ctypes

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # Other C libraries have no need of it.


def trim() -> None:
    """For when work has paused: what is given back must be faulted in again by the next large page."""
    if _malloc_trim:
        _malloc_trim(0)
