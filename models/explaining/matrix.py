"""One form for a feature matrix, whether it came dense or sparse."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from typing_extensions import Self

from ...device.skeleton import InputError

Weights = NDArray[np.float64]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Relevances:
    """Sparse, with a row for each item. Where `unseen` is 1, `values` is 0."""

    values: Any
    unseen: Any

    @classmethod
    def of(cls, features: Any, columns: int) -> Self:
        try:
            values: Any = csr_array(features if issparse(features) else np.asarray(features, float), dtype=float)
        except (TypeError, ValueError):
            raise InputError("features: expected a matrix of numbers, with a row for each item") from None
        if values.shape[1:] != (columns,):
            raise InputError(f"features: expected a column for each of the {columns} names, got shape {values.shape}")
        values, unseen = values.copy(), values.copy()
        unseen.data = np.isnan(values.data).astype(float)
        values.data[unseen.data > 0] = 0
        if ((values.data < -1e-6) | (values.data > 1 + 1e-6)).any():
            raise InputError("features: expected relevances from 0 to 1, or NaN for unseen; try MinMaxScaler")
        unseen.eliminate_zeros()
        return cls(values, unseen)

    def __len__(self) -> int:
        return self.values.shape[0]

    def __getitem__(self, rows: Indices) -> "Relevances":
        return Relevances(self.values[rows], self.unseen[rows])

    def mean(self, weights: Weights) -> NDArray[np.float64]:
        """Of each column, over the items in which it was seen; NaN if there are none."""
        seen = weights.sum() - weights @ self.unseen
        return (weights @ self.values) / np.where(seen > 1e-9 * weights.sum(), seen, np.nan)


def thinned(weights: Weights, most: int, rng: np.random.Generator) -> tuple[Indices, Weights]:
    """At most so many rows, and weights with which they stand for all. Heavy rows are always among them."""
    rows = np.flatnonzero(weights)
    if len(rows) <= most:
        return rows, weights[rows]
    rows = rng.permutation(rows)
    running = np.cumsum(weights[rows])
    step = running[-1] / most
    picked, counts = np.unique(rows[np.searchsorted(running, (np.arange(most) + 0.5) * step)], return_counts=True)
    return picked, counts * step
