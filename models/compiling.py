"""How kernels are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning. Division by zero gives them.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}

# Numba's cache misses changes in other files, such as a constant that two kernels share. So its name has them all.
_EDITION = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*kernels.py"))))


def kernel(function: Function, nogil: bool = False) -> Function:
    """Compile on first use, and keep the result on disk if any folder is writable."""
    function.__qualname__ += f"_{_EDITION:08x}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=nogil, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(nogil=nogil, **_OPTIONS)(function))


def shared_kernel(function: Function) -> Function:
    """A kernel during which other threads run, for work beside the frames. Their own kernels never give way."""
    return kernel(function, nogil=True)


def inlined(function: Function) -> Function:
    """A step that only kernels call. Inlining it saves passing arrays, which costs more than most steps do."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))
