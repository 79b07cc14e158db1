"""How kernels are compiled, and the records in which they keep their state."""

import math
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import DTypeLike, NDArray

from ..device.skeleton import JOINTS
from .kernel_cache import CheckedCache
from .kernel_steps import StepCompiler

Function = TypeVar("Function", bound=Callable[..., Any])
F32 = NDArray[np.float32]
F64 = NDArray[np.float64]
Records = NDArray[Any]  # an array of one kind of Record
_LINE = 64  # bytes

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning. Division by zero gives them.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}

# Numba's cache misses changes in other files, such as a step or a constant that two kernels share. So a kernel's name
# has a checksum of every file that imports this one. A constant that a kernel reads must stand in such a file, or in
# measures.py, which loads no Numba.
_SOURCES = [(path.name, path.read_bytes()) for path in sorted(Path(__file__).parent.rglob("*.py"))]
_COMPILED = [text for name, text in _SOURCES if b".compiling import " in text or name == "measures.py"]
_EDITION = zlib.crc32(b"".join([repr(JOINTS).encode(), *_COMPILED]))
del _SOURCES, _COMPILED


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray:
    """They begin where a line of the processor's cache does, so that no vector of them has to be read from two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + _LINE, np.uint8)
    return np.ndarray(shape, dtype, room, -room.__array_interface__["data"][0] % _LINE)


def aligned(array: NDArray) -> NDArray:
    copy = aligned_zeros(array.shape, array.dtype)
    copy[:] = array
    return copy


class Record:
    """A subclass declares a NumPy record: each class attribute is a field, with its type, shape and first value.

    Kernels read and write the fields as attributes. Python hands a kernel an array of records, since Numba takes that
    much faster than a single one. A field must not be named like an attribute of NumPy's scalars, such as `size`.
    Each starts at a multiple of `alignment` bytes.
    """

    _first: ClassVar[Records]

    def __init_subclass__(cls, alignment: int = 8) -> None:
        values = {name: np.asarray(value) for name, value in vars(cls).items() if not name.startswith("_")}
        if taken := [name for name in values if hasattr(np.record, name)]:
            raise TypeError(f"{cls.__name__}: NumPy's scalars have attributes named {taken}")
        # NumPy's own `align` does not hold for nested records.
        offsets, end = [], 0
        for value in values.values():
            offsets.append(end + -end % alignment)
            end = offsets[-1] + value.nbytes
        formats = [(value.dtype, value.shape) for value in values.values()]
        fields = {"names": list(values), "formats": formats, "offsets": offsets, "itemsize": end + -end % alignment}
        cls._first = np.zeros(1, (np.record, fields))
        for name, value in values.items():
            cls._first[name] = value

    @classmethod
    def array(cls, count: int = 1, **values: Any) -> Records:
        """So many records, whose fields have these values or else their first ones."""
        records = cls._first.repeat(count)
        for name, value in values.items():
            records[name] = value
        return records

    @classmethod
    def one(cls, **values: Any) -> Any:
        """A single record, such as a field of another."""
        return cls.array(**values)[0]


def _compiled(function: Function, **options: Any) -> Function:
    function.__qualname__ += f"_{_EDITION:08x}"
    compiled: Any = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):
        compiled._cache = CheckedCache(function)  # where `cache=True` puts Numba's own
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result on disk if any folder is writable.

    It can neither make an array nor return one, and so need not count the references to each that it touches.
    """
    return _compiled(function, _nrt=False)


def allocating_kernel(function: Function) -> Function:
    """A kernel that makes arrays. Each view that it takes is counted, so busy loops belong in its steps."""
    return _compiled(function, _nrt=True)


def shared_kernel(function: Function) -> Function:
    """A kernel during which other threads run, for work beside the frames. Their own kernels never give way."""
    return _compiled(function, _nrt=False, nogil=True)


def inlined(function: Function) -> Function:
    """A step of kernels, which neither makes an array nor returns one. Passing arrays costs more than most steps do."""
    return cast(
        Function, register_jitable(forceinline=True, _nrt=False, pipeline_class=StepCompiler, **_OPTIONS)(function)
    )
