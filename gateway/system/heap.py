"""Gives freed memory back to the system. glibc keeps it otherwise, so a process would stay as large as its peak."""

import ctypes

_M_ARENA_MAX = -8
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # Other C libraries have no need of it.


def use_one_arena() -> None:
    """Each thread's own arena would keep its own peak. The threads take turns at the GIL anyway."""
    if _malloc_trim:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def trim() -> None:
    """Call this only when idle, since the next large page pays to map the memory again."""
    if _malloc_trim:
        _malloc_trim(0)
