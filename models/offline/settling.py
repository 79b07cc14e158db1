"""Lets clusters that were spawned one by one settle, now that all their items are known."""

from collections.abc import Callable, Collection

import numpy as np
from numpy.typing import NDArray

from ..catalog.records import EpisodeRecord
from ..postures.vocabulary import Vocabulary
from .aligning import descriptors, distances, families
from .space import SAME, unpacked, vectors

_ROUNDS = 10
_AT_A_TIME = 250  # episodes that are fetched together


def settle(
    features: NDArray, assignments: NDArray, weights: NDArray, within: float, *, fixed: NDArray | None = None,
    kept: Collection[int] = (), barred: Collection[tuple[int, int]] = (),
) -> NDArray:  # fmt: skip
    """Move items to their nearest descriptors, join clusters whose descriptors match, and move items again.

    `fixed` items stay. A `kept` cluster is never joined to another, and otherwise the lowest number survives.
    `barred` holds pairs of an item and a kept cluster that it may not enter.
    """
    free = np.ones(len(features), bool) if fixed is None else ~fixed

    def moved(assignments: NDArray) -> NDArray:
        for _ in range(_ROUNDS):
            clusters, described = descriptors(features, assignments, weights)
            costs = (described**2).sum(axis=1) - 2 * features @ described.T
            for item, cluster in barred:
                costs[item, clusters == cluster] = np.inf
            before, assignments = assignments, np.where(free, clusters[costs.argmin(axis=1)], assignments)
            if (before == assignments).all():
                break
        return assignments

    assignments = moved(assignments)
    clusters, described = descriptors(features, assignments, weights)
    family, apart = families(described, within), distances(described, described)
    anchored = np.isin(clusters, list(kept))
    heirs = clusters.copy()
    for row in np.flatnonzero(~anchored):
        kin = np.flatnonzero(family == family[row])
        anchors = kin[anchored[kin]]
        heirs[row] = clusters[anchors[apart[row, anchors].argmin()] if len(anchors) else kin[0]]
    joined = heirs[np.searchsorted(clusters, assignments)]
    for item, cluster in barred:
        if joined[item] == cluster:
            joined[item] = assignments[item]
    return moved(joined)


class Settler:
    """`fetch` gives those of some episodes that are still stored, each with its summary."""

    def __init__(self, vocabulary: Vocabulary, fetch: Callable[[list[int]], list[tuple[EpisodeRecord, bytes]]]) -> None:
        self._vocabulary, self._fetch = vocabulary, fetch

    def settle(self, ids: list[int], named: set[int], pinned: set[int]) -> dict[int, int]:
        """The cluster in which each episode belongs. Placed ones stay, as do those of a nameless pinned cluster."""
        parts = (self._fetch(ids[first : first + _AT_A_TIME]) for first in range(0, len(ids), _AT_A_TIME))
        if not (found := [each for part in parts for each in part if each[0].cluster is not None]):
            return {}
        episodes = [episode for episode, _ in found]
        settled = settle(
            vectors(self._vocabulary, unpacked(summary for _, summary in found)),
            np.array([episode.cluster for episode in episodes]),
            np.array([episode.seconds + 0.01 for episode in episodes]),
            SAME,
            fixed=np.array([e.placed or (e.cluster in pinned and e.cluster not in named) for e in episodes]),
            kept=named | pinned,
            barred=[(row, cluster) for row, episode in enumerate(episodes) for cluster in episode.rejected],
        )
        return {episode.id: cluster for episode, cluster in zip(episodes, settled.tolist(), strict=True)}
