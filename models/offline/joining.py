"""Bringing what was learned elsewhere into a model."""

from collections.abc import Callable, Mapping

import numpy as np

from ...device.skeleton import Floats
from ..detectors.cluster_table import ClusterTable, Scene
from ..detectors.clusters import SPREAD_MEMORY
from ..state import ModelState
from .aligning import descriptors, match
from .space import SAME, unpacked, vectors

_DESCRIBED_BY = 40  # episodes, the longest


def summaries_by_cluster(state: ModelState) -> dict[int, Floats]:
    """Of the clusters that have stored episodes."""
    own: dict[int, list[int]] = {}
    for episode in sorted(state.catalog.stored.values(), key=lambda episode: (not episode.placed, -episode.seconds)):
        if episode.cluster is not None:
            own.setdefault(episode.cluster, []).append(episode.id)
    found = {cluster: state.clips.summaries(ids[:_DESCRIBED_BY]) for cluster, ids in own.items()}
    return {cluster: unpacked(summaries.values()) for cluster, summaries in found.items() if summaries}


def counterparts(
    state: ModelState, theirs: Mapping[int, Floats], allowed: Callable[[int, int], bool] = lambda *_: True
) -> dict[int, int]:
    """For clusters from elsewhere, given by their summaries, the model's own of the same activity, where it has one."""
    ours = summaries_by_cluster(state)
    if not ours or not theirs:
        return {}
    ids, keys, groups = list(ours), list(theirs), [*ours.values(), *theirs.values()]
    features = vectors(state.featurizer.vocabulary, np.concatenate(groups))
    assignments = np.repeat(range(len(groups)), [len(group) for group in groups])
    described = descriptors(features, assignments, np.ones(len(features)))[1]
    permitted = np.array([[allowed(id, key) for key in keys] for id in ids])
    pairs = match(described[: len(ours)], described[len(ours) :], SAME, permitted)
    return {keys[column]: ids[row] for column, row in pairs.items()}


def witness(table: ClusterTable, other: Scene) -> None:
    """Let the model's mean and spread, which its threshold follows, count some seconds that it did not watch."""
    own, seconds = table.scene(), min(other.watched, SPREAD_MEMORY)
    if seconds > 0:
        share = seconds / (own.watched + seconds)
        mixed = own.overall + share * (other.overall - own.overall)
        overall = np.where(np.isnan(mixed), np.fmax(own.overall, other.overall), mixed)
        spread = own.spread + share * (other.spread - own.spread)
        table.set_scene(Scene(overall, spread, min(own.watched + seconds, SPREAD_MEMORY)))
