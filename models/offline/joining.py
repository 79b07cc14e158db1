"""Bringing what was learned elsewhere into a model."""

from collections.abc import Callable, Mapping

import numpy as np

from ...device.skeleton import Floats, InputError
from ..detectors.clusters import MAX_CLUSTERS, SPREAD_MEMORY
from ..model import Model
from ..online.clusters import ClusterEntry
from .aligning import descriptors, match
from .space import SAME, unpacked, vectors

_DESCRIBED_BY = 40  # episodes, the longest


def summaries_by_cluster(model: Model) -> dict[int, Floats]:
    """Of the clusters that have stored episodes."""
    own: dict[int, list[int]] = {}
    for episode in sorted(model.stored.values(), key=lambda episode: (not episode.placed, -episode.seconds)):
        if episode.cluster is not None:
            own.setdefault(episode.cluster, []).append(episode.id)
    found = {cluster: model.summaries(ids[:_DESCRIBED_BY]) for cluster, ids in own.items()}
    return {cluster: unpacked(summaries.values()) for cluster, summaries in found.items() if summaries}


def counterparts(
    model: Model, theirs: Mapping[int, Floats], allowed: Callable[[ClusterEntry, int], bool] = lambda *_: True
) -> dict[int, ClusterEntry]:
    """For clusters from elsewhere, given by their summaries, the model's own of the same activity, where it has one."""
    ours = summaries_by_cluster(model)
    if not ours or not theirs:
        return {}
    entries, keys, groups = [model.table.by_id[id] for id in ours], list(theirs), [*ours.values(), *theirs.values()]
    features = vectors(model.featurizer.vocabulary, np.concatenate(groups))
    assignments = np.repeat(range(len(groups)), [len(group) for group in groups])
    described = descriptors(features, assignments, np.ones(len(features)))[1]
    permitted = np.array([[allowed(entry, key) for key in keys] for entry in entries])
    pairs = match(described[: len(ours)], described[len(ours) :], SAME, permitted)
    return {keys[column]: entries[row] for column, row in pairs.items()}


def check_slots(model: Model, clusters: int) -> None:
    if len(model.table.by_id) + clusters >= MAX_CLUSTERS - 1:
        raise InputError(f"the model would hold over {MAX_CLUSTERS - 2:,} clusters: recluster, or forget some first")


def witness(model: Model, overall: Floats, spread: float, seconds: float) -> None:
    """Let the model's mean and spread, which its threshold follows, count some seconds that it did not watch."""
    table, seconds = model.table, min(seconds, SPREAD_MEMORY)
    if seconds > 0:
        watched = float(table.scene_stats["watched"][0])
        share = seconds / (watched + seconds)
        mixed = table.overall + share * (overall - table.overall)
        table.overall[:] = np.where(np.isnan(mixed), np.fmax(table.overall, overall), mixed)
        table.scene_stats["spread"] += share * (spread - table.scene_stats["spread"])
        table.scene_stats["watched"] = min(watched + seconds, SPREAD_MEMORY)
