"""Numba's cache of compiled code, made so that no trouble with its files costs more than a compilation.

Numba neither syncs nor checks them, and runs whatever machine code it finds. It has no public way to change its cache,
so this leans on its classes; tests/models/test_kernel_cache.py shows whether they still fit.
"""

import logging
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from llvmlite.binding import add_symbol
from numba.core.caching import FunctionCache
from numba.core.runtime import _nrt_python  # pyright: ignore[reportAttributeAccessIssue]
from numba.core.serialize import dumps

log = logging.getLogger(__name__)


class CheckedCache(FunctionCache):
    """Raises RuntimeError if no folder is writable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _CheckedFiles(self._cache_file)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba's own first makes the compiler ready, and runs it. That takes 30 MB, of no use if all is cached."""
        _name_runtime()
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError as error:
            log.debug("compiled code could not be kept: %s", error)


@cache
def _name_runtime() -> None:
    """Tell LLVM where the C functions of Numba's runtime are, as `rtsys.initialize` does. A kernel has the rest."""
    for name, address in _nrt_python.c_helpers.items():
        add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class _CheckedFiles:
    """Each entry has a checksum, and its own key, since an index that was made anew can point to another's file."""

    def __init__(self, files: Any) -> None:
        self._files, self.flush = files, files.flush

    def save(self, key: object, data: object) -> None:
        blob = dumps((key, data))
        try:
            self._files.save(key, (zlib.crc32(blob), blob))
        except Exception:  # the index may be damaged or unreadable; any other trouble will come again
            self.flush()
            self._files.save(key, (zlib.crc32(blob), blob))

    def load(self, key: object) -> object:
        with suppress(Exception):  # a damaged pickle can raise anything
            checksum, blob = self._files.load(key)
            if zlib.crc32(blob) == checksum:
                own, data = pickle.loads(blob)
                return data if own == key else None
        return None
