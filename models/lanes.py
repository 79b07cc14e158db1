"""Thirty-two float32 values on which a kernel does the same arithmetic at once, in the processor's vector registers.

Numba vectorises only innermost loops, and keeps their results in memory. Lanes stay in registers from one statement to
the next. They take `+`, `-`, `*` and `abs`, and a number beside them stands for all lanes. The Python functions here
say what each operation means, and serve while nothing is compiled.
"""

import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from .compiling import F32, inlined

LANES = 32
_STRIDE = 16  # integers of 16 bits in one register
Lanes = NDArray[Any]


def lanes(values: NDArray | float) -> Lanes:
    """From the start of a contiguous row, or from one number for all."""
    return np.full(LANES, values[:LANES] if isinstance(values, np.ndarray) else values, np.float32)


def put(row: F32, values: Lanes) -> None:
    """At the start of a contiguous row."""
    row[:LANES] = values


def roots(values: Lanes) -> Lanes:
    return np.sqrt(values)


def count_above(values: Lanes, limit: float) -> int:
    return int(np.count_nonzero(values > np.float32(limit)))


def dot_products(columns: NDArray[np.int8], factors: NDArray[np.int16]) -> Lanes:
    """Of each lane's bytes with the factors, in 32-bit integers. They lie in pairs: `columns` is (n, LANES, 2)."""
    return np.einsum("nlp,np->l", columns, factors.reshape(-1, 2), dtype=np.int32).astype(np.float32)


def _dot_of_strides(values: NDArray[np.uint8], factors: NDArray[np.int16]) -> int:
    end = len(values) - len(values) % _STRIDE
    return int(np.dot(values[:end].astype(np.int32), factors[:end]))


@inlined
def integer_dot(values: NDArray[np.uint8], factors: NDArray[np.int16]) -> int:
    """It must fit in 32 bits. Numba's own loop takes twice as long."""
    total = _dot_of_strides(values, factors)
    for i in range(len(values) - len(values) % _STRIDE, len(values)):
        total += np.int32(values[i]) * factors[i]
    return total


def in_blocks(rows: NDArray) -> NDArray:
    """(n, ...) as (block, ..., lane), so that each of the n rows has a lane. Those left over hold zeros."""
    blocks = np.zeros((-(-len(rows) // LANES) * LANES, *rows.shape[1:]), rows.dtype)
    blocks[: len(rows)] = rows
    return np.ascontiguousarray(np.moveaxis(blocks.reshape(-1, LANES, *rows.shape[1:]), 1, -1))


class _LanesType(types.Type):
    pass


_TYPE, _FLOATS, _FIRST = _LanesType("Lanes"), ir.VectorType(ir.FloatType(), LANES), cgutils.intp_t(0)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


class _Call:
    """Writes the LLVM instructions for one call."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.kinds, self.values = context, builder, signature.args, values

    def array(self, argument: int) -> Any:
        return self.context.make_array(self.kinds[argument])(self.context, self.builder, self.values[argument])

    def address(self, argument: int, count: int, group: Any = _FIRST) -> Any:
        """Of one group of so many items of an array."""
        builder, array = self.builder, self.array(argument)
        if self.context.enable_boundscheck:
            cgutils.do_boundscheck(self.context, builder, group, builder.udiv(array.nitems, cgutils.intp_t(count)))
        item = self.context.get_data_type(self.kinds[argument].dtype)
        first = builder.gep(array.data, [builder.mul(group, cgutils.intp_t(count))])
        return builder.bitcast(first, ir.VectorType(item, count).as_pointer())

    def load(self, argument: int, count: int, group: Any = _FIRST) -> Any:
        return self.builder.load(self.address(argument, count, group), align=1)

    def pick(self, vector: Any, places: Any) -> Any:
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, len(places))(list(places)))

    def floats(self, argument: int) -> Any:
        """Lanes, a row or a number, as a vector."""
        kind, value = self.kinds[argument], self.values[argument]
        if isinstance(kind, types.Array):
            row = self.load(argument, LANES)
            return self.builder.uitofp(row, _FLOATS) if kind.dtype == types.uint8 else row
        if isinstance(kind, types.Number):
            number = self.context.cast(self.builder, value, kind, types.float32)
            return self.pick(self.builder.insert_element(_FLOATS(None), number, cgutils.int32_t(0)), [0] * LANES)
        return value

    def apply(self, name: str, vector: Any, result: Any = _FLOATS) -> Any:
        kind = ir.FunctionType(result, [vector.type])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}"), [vector])

    def combine(self, name: str) -> Any:
        return getattr(self.builder, f"f{name}")(self.floats(0), self.floats(1), flags=("contract",))

    def put(self) -> Any:
        self.builder.store(self.values[1], self.address(0, LANES), align=1)
        return self.context.get_dummy_value()

    def count_above(self) -> Any:
        bits = self.builder.bitcast(self.builder.fcmp_ordered(">", self.floats(0), self.floats(1)), ir.IntType(LANES))
        return self.builder.zext(self.builder.ctpop(bits), cgutils.intp_t)

    def sums_of_pairs(self, count: int, factors: int) -> Any:
        """Multiply each group of `count` bytes by its so many factors, and add up neighbours, over all groups.

        LLVM knows this pattern, and makes one instruction of it where the processor has one.
        """
        builder, wide = self.builder, ir.VectorType(cgutils.int32_t, count)
        widen = builder.sext if self.kinds[0].dtype.signed else builder.zext
        total = cgutils.alloca_once_value(builder, ir.VectorType(cgutils.int32_t, count // 2)(None))
        with cgutils.for_range(builder, builder.udiv(self.array(0).nitems, cgutils.intp_t(count))) as loop:
            repeated = self.pick(self.load(1, factors, loop.index), [n % factors for n in range(count)])
            products = builder.mul(widen(self.load(0, count, loop.index), wide), builder.sext(repeated, wide))
            sums = builder.add(*(self.pick(products, range(first, count, 2)) for first in (0, 1)))
            builder.store(builder.add(builder.load(total), sums), total)
        return builder.load(total)

    def dot_products(self) -> Any:
        return self.builder.sitofp(self.sums_of_pairs(2 * LANES, 2), _FLOATS)

    def dot_of_strides(self) -> Any:
        sums = self.sums_of_pairs(_STRIDE, _STRIDE)
        return self.apply(f"vector.reduce.add.v{_STRIDE // 2}i32", sums, cgutils.int32_t)


def _define(function: Any, result: Any, write: Callable[[_Call], Any], *signatures: tuple) -> None:
    """A signature has a class of Numba's types for each argument, or for a contiguous array the type of its items."""

    def fits(given: Any, kind: Any) -> bool:
        if isinstance(kind, type):
            return isinstance(given, kind)
        return isinstance(given, types.Array) and (given.layout, given.dtype) == ("C", kind)

    def typer(*given: Any) -> Any:
        return result if any(all(map(fits, given, kinds)) for kinds in signatures) else None

    typer.__signature__ = inspect.signature(function)  # pyright: ignore[reportFunctionMemberAccess]
    type_callable(function)(lambda _: typer)
    for kinds in {tuple(kind if isinstance(kind, type) else types.Array for kind in each) for each in signatures}:
        lower_builtin(function, *kinds)(lambda *call: write(_Call(*call)))


_define(lanes, _TYPE, lambda call: call.floats(0), (types.float32,), (types.uint8,), (types.Number,))
_define(put, types.none, _Call.put, (types.float32, _LanesType))
_define(roots, _TYPE, lambda call: call.apply(f"sqrt.v{LANES}f32", call.floats(0)), (_LanesType,))
_define(abs, _TYPE, lambda call: call.apply(f"fabs.v{LANES}f32", call.floats(0)), (_LanesType,))
_define(count_above, types.intp, _Call.count_above, (_LanesType, types.Number))
_define(dot_products, _TYPE, _Call.dot_products, (types.int8, types.int16))
_define(_dot_of_strides, types.int32, _Call.dot_of_strides, (types.uint8, types.int16))
for _name in ("add", "sub", "mul"):
    for _operator in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _define(
            _operator, _TYPE, operator.methodcaller("combine", _name),
            (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType),
        )  # fmt: skip
