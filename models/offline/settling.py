"""Lets clusters that were spawned one by one settle, now that all their items are known."""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from ..catalog.records import EpisodeRecord
from ..postures.vocabulary import Vocabulary
from .aligning import descriptors, distances, families
from .space import SAME, unpacked, vectors

_ROUNDS = 10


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


def settle_episodes(
    vocabulary: Vocabulary, episodes: list[EpisodeRecord], summaries: Mapping[int, bytes], named: set[int],
    pinned: set[int],
) -> dict[int, int]:  # fmt: skip
    """The cluster in which each episode belongs. Placed ones stay, as do those of a pinned cluster without a name."""
    if not episodes:
        return {}
    settled = settle(
        vectors(vocabulary, unpacked(summaries[episode.id] for episode in episodes)),
        np.array([episode.cluster for episode in episodes]),
        np.array([episode.seconds + 0.01 for episode in episodes]),
        SAME,
        fixed=np.array([e.placed or (e.cluster in pinned and e.cluster not in named) for e in episodes]),
        kept=named | pinned,
        barred=[(row, cluster) for row, episode in enumerate(episodes) for cluster in episode.rejected],
    )
    return {episode.id: cluster for episode, cluster in zip(episodes, settled.tolist(), strict=True)}
