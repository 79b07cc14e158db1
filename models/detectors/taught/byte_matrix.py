"""Matrices with a byte for each value. A product with one reads a quarter of the memory, and takes a sixth of the time.

One is an array of (block of rows, pair of columns, lane, 2). Each block ends with its rows' steps, as float32 in the
room of two more pairs. Rows and columns of zeros fill it up.
"""

import numpy as np
from numpy.typing import NDArray

from ...compiling import F32, allocating_kernel, inlined
from ...lanes import LANES, dot_products, in_blocks, lanes, put

ByteMatrix = NDArray[np.int8]
_STEP_PAIRS = 2


def _in_steps(matrix: NDArray) -> tuple[NDArray[np.int8], F32]:
    steps = (abs(matrix).max(axis=1, keepdims=True) / 127).astype(np.float32)
    return np.rint(matrix / np.where(steps, steps, 1)).astype(np.int8), steps


def rounded(matrix: NDArray) -> F32:
    """What `packed` keeps: each row in 127ths of its largest value."""
    values, steps = _in_steps(matrix)
    return values * steps


def packed(matrix: NDArray) -> ByteMatrix:
    values, steps = _in_steps(np.pad(matrix, ((0, 0), (0, matrix.shape[1] % 2))))
    pairs = in_blocks(values.reshape(len(values), -1, 2)).swapaxes(2, 3)
    last = in_blocks(steps).view(np.int8).reshape(-1, _STEP_PAIRS, LANES, 2)
    return np.ascontiguousarray(np.concatenate([pairs, last], axis=1))


def is_packed(matrix: NDArray) -> bool:
    return matrix.dtype == np.int8 and matrix.shape[2:] == (LANES, 2) and matrix.shape[1] > _STEP_PAIRS


@inlined
def _round(vector: F32, out: NDArray[np.int16]) -> np.float32:
    """Returns the step, which is as fine as 16 bits allow, and as sums in 32 do."""
    largest, total = np.int32(0), np.float32(0)
    for i, bits in enumerate(vector.view(np.int32)):  # as integers, since a maximum of floats is not vectorised
        largest, total = max(largest, np.int32(bits & 0x7FFFFFFF)), total + abs(vector[i])
    step = np.float32(max(np.int32(largest).view(np.float32) / 32_700, total / 1.6e7, 1e-30))
    for i in range(min(len(vector), len(out))):
        out[i] = np.rint(vector[i] * (np.float32(1) / step))
    return step


@inlined
def _multiply(matrix: ByteMatrix, factors: NDArray[np.int16], step: np.float32, out: F32) -> None:
    for block in range(len(matrix)):
        steps = matrix[block, -_STEP_PAIRS:].reshape(-1).view(np.float32)
        put(out[block * LANES :], dot_products(matrix[block, :-_STEP_PAIRS], factors) * lanes(steps) * step)


@allocating_kernel
def product(matrix: ByteMatrix, vector: F32) -> F32:
    """Where the vector and a row differ in length, the shorter is taken to end in zeros."""
    factors, out = np.zeros(2 * (matrix.shape[1] - _STEP_PAIRS), np.int16), np.empty(LANES * len(matrix), np.float32)
    _multiply(matrix, factors, _round(vector, factors), out)
    return out
