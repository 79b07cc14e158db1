"""Finds the unnamed cluster that a demonstrated activity spawned before its take, so that it can join the name."""

import math

import numpy as np

from ..detectors.clusters import MEAN
from ..detectors.spotting.features import RATE
from ..detectors.spotting.learning import demonstration_of
from ..episodes import Clip
from ..online.track import Capture, Track
from ..state import ModelState
from .arguments import is_seen

# The most seconds that a cluster has seen if it was found during a countdown, and if it holds only a few takes.
_JUST_FOUND, _ONLY_SHOWN = 5.0, 60.0


def just_found(state: ModelState, track: Track) -> tuple[int, Clip] | None:
    """The cluster that a body is in, with its skeletons, if that body has only now spawned it."""
    slot = track.state["current"]
    if slot < 0 or not track.state["own"][slot]:
        return None
    cluster = int(state.table.ids[slot])
    if (seconds := _seconds_seen(state, cluster)) > _JUST_FOUND:
        return None
    clip = track.clip(track.last_seen - seconds, track.last_seen)
    return (cluster, clip) if _usable(state, clip) else None


def found_earlier(state: ModelState, track: Track, shown: Capture, before: tuple[int, Clip] | None) -> list[int]:
    """Of the clusters found just `before` this take or in earlier ones, that which holds most of what is kept of it.

    Keeping still is no twin of a movement, even of one that is too slight to leave its cluster.
    """
    catalog, clip = state.catalog, shown.clip()
    track.found_in_takes.update(shown.spawned)
    if not _usable(state, clip):
        return []
    own = demonstration_of(state.featurizer, clip)
    if before and (own.motionless or not demonstration_of(state.featurizer, before[1]).motionless):
        track.found_in_takes.add(before[0])
    earlier = {catalog.resolve(id) for id in track.found_in_takes} - set(shown.spawned)
    held = {id: 0.0 for id in earlier if id is not None and _seconds_seen(state, id) <= _ONLY_SHOWN}
    kept = shown.start + np.array(own.kept).reshape(-1, 2) / RATE
    for row in filter(None, map(catalog.episode, shown.episodes)):
        if (cluster := catalog.resolve(row.cluster)) in held:
            held[cluster] += np.diff(kept.clip(row.start, row.start + row.seconds)).sum()
    return [id for id, seconds in held.items() if seconds > np.diff(kept).sum() / 2]


def _usable(state: ModelState, clip: Clip) -> bool:
    return len(clip.times) > 1 and is_seen(state.featurizer, clip)


def _seconds_seen(state: ModelState, cluster: int) -> float:
    table = state.table
    return float(table.masses[table.slots[cluster], MEAN]) if cluster in table.slots else math.inf
