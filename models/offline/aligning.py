"""Descriptor matching (Freedman and Zilberstein, section 4.1), for any items that have feature vectors.

Assignments are integers, one for each item. Two descriptors are compared by cosine distance.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

_FAR = 3.0  # beyond any cosine distance


def descriptors(features: NDArray, assignments: NDArray, weights: NDArray) -> tuple[NDArray, NDArray]:
    """The clusters that occur, in rising order, and the expected value of each one's features."""
    clusters, rows = np.unique(assignments, return_inverse=True)
    shares = weights / np.bincount(rows, weights)[rows]
    return clusters, csr_array((shares.astype(features.dtype), (rows, np.arange(len(rows))))) @ features


def distances(ours: NDArray, theirs: NDArray) -> NDArray:
    """A descriptor that is all zero is at 1 from everything."""
    return np.nan_to_num(cdist(ours, theirs, "cosine"), nan=1.0)


def match(ours: NDArray, theirs: NDArray, within: float = 2.0, allowed: NDArray | None = None) -> dict[int, int]:
    """Pair rows of `theirs` with rows of `ours`, one to one, at the least total distance. Farther ones stay single."""
    apart = distances(ours, theirs)
    if allowed is not None:
        apart[~allowed] = _FAR
    rows, columns = linear_sum_assignment(np.minimum(apart, within))
    return {int(column): int(row) for row, column in zip(rows, columns, strict=True) if apart[row, column] <= within}


def families(described: NDArray, within: float) -> NDArray:
    """A number for each descriptor, which those share that are on average `within` of one another."""
    if len(described) < 2:
        return np.ones(len(described), int)
    apart = distances(described, described)[np.triu_indices(len(described), 1)]
    return fcluster(linkage(apart.clip(0), "average"), within, "distance")


def orders(features: NDArray, runs: Sequence[NDArray]) -> list[list[int]]:
    """Undo label switching. A run is (items, clusters) of memberships; its order lists its clusters as the first's."""
    described = [run.T @ features for run in runs]
    pairings = (match(each, described[0]) for each in described)
    return [[pairs[cluster] for cluster in range(len(pairs))] for pairs in pairings]
