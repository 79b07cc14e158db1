"""Arrays as one blob of plain `.npy` files, which is never a pickle."""

import io
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack(arrays: Iterable[Any]) -> bytes:
    """Records are stored as their bytes."""
    buffer = io.BytesIO()
    for array in map(np.asarray, arrays):
        np.save(buffer, array.view(np.uint8) if array.dtype.names else array, allow_pickle=False)
    return buffer.getvalue()


def unpack(blob: bytes, count: int) -> list[NDArray]:
    buffer = io.BytesIO(blob)
    return [np.load(buffer, allow_pickle=False) for _ in range(count)]
