"""Gives freed memory back to the system. glibc otherwise keeps whatever lies below a block that is still in use."""

import ctypes
import sys

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def give_back() -> None:
    if _trim:
        _trim(ctypes.c_size_t(0))
