"""Hands a kernel its arrays once. Numba takes some microseconds to pass forty arrays, and little for one reference."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numba
from numba.core import types
from numba.experimental import structref

from .compiling import allocating_kernel


@structref.register
class _HeldType(types.StructRef):
    pass


class Held(structref.StructRefProxy):
    """A tuple of `arrays` in the form in which kernels read them. It keeps them alive."""

    arrays: tuple

    def __new__(cls, arrays: tuple) -> Any:
        """Only uncompiled kernels come here."""
        return SimpleNamespace(arrays=arrays)


structref.define_proxy(Held, _HeldType, ["arrays"])


@allocating_kernel
def _hold(arrays: tuple) -> Held:
    return Held(arrays)


def bound(function: Any, arrays: tuple) -> Callable[[int, int], Any]:
    """A kernel of a Held and two integers, as a function of those integers. Its types are looked up once, here."""
    held = _hold(arrays)
    if isinstance(held, Held):
        function = function.compile((numba.typeof(held), types.int64, types.int64))
    return partial(function, held)
