"""Puts what happened to a body into events, with words."""

import math
import time as host
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from ...device.skeleton import Floats
from ..detectors.cluster_table import ClusterTable
from ..detectors.clusters import nearest_mean
from ..events import AlarmKind, Anomaly, Episode, Event, Novel, Pointing, Posture, Presence, Reason, Unusual
from ..postures.describe import contrast, describe
from ..postures.featurizer import words
from . import geometry
from .track import OpenEpisode, Track

_SAME = 0.05  # how far any feature may move before a cluster is described anew
_KNOWN = {"fall": "dropping fast, trunk going horizontal", "down": "still down after a fall"}
ARMS_TICK = 0.06  # seconds between looks at whether an arm has settled


def _latest(track: Track) -> Floats:
    return track.pool.bodies.cumulative_relevances[track.row]


class EventBuilder:
    def __init__(self, table: ClusterTable, name_of: Callable[[int | None], str | None]) -> None:
        self._name_of = name_of
        self._table, self._vocabulary = table, table.featurizer.vocabulary
        self._said: dict[int, tuple[Floats, str]] = {}  # for each slot

    def presence(self, track: Track, time: float, state: Literal["appeared", "lost"]) -> Presence:
        return Presence(track.sensor, time, track.body, state, self._describe(track), track.last_position)

    def episode(self, track: Track, episode: OpenEpisode, time: float, reason: Reason | None) -> Episode:
        """It has started, or with a reason, ended."""
        started = episode.started = episode.started or self._started(track, episode, time)
        if reason is None:
            return started
        position, facing = geometry.placement(track)
        ended = replace(started, state="ended", reason=reason, time=time, utc=host.time(), cluster=episode.cluster,
                        confidence=episode.confidence, world_position=position, facing=facing)  # fmt: skip
        if ended.released and ended.name and ended.side and geometry.hidden(track, ended.side):
            ended.reason = "unseen"
        return ended

    def pointings(self, track: Track, time: float) -> list[Event]:
        """One for each open, named episode that has not been told where the body's arm has now settled."""
        named, events = [episode for episode in track.episodes if episode.name], []
        track.arms_due = time + ARMS_TICK if named else math.inf
        told = {episode.pointed for episode in named}
        if named and (found := geometry.settled_pointing(track, told.pop() if len(told) == 1 else None)):
            side, ray = found
            for episode in named:
                if (started := episode.started) and geometry.elsewhere(ray, episode.pointed):
                    episode.started, episode.pointed = replace(started, side=side, pointing=ray), ray
                    which = started.body, episode.id, episode.cluster, episode.name
                    events.append(Pointing(track.sensor, time, *which, side, ray))
        return events

    def novel(self, track: Track, time: float, cluster: int) -> Novel:
        table, vocabulary = self._table, self._vocabulary
        nearest, features = table.nearest(cluster), _latest(track)  # an average still holds the way there
        difference = contrast(vocabulary, features, table.mean(nearest)) if nearest else None
        description = describe(vocabulary, features, table.background())
        return Novel(track.sensor, time, track.body, cluster, description, nearest, difference)

    def unusual(self, track: Track, time: float, kind: Literal["fall", "down", "motion"]) -> Unusual:
        description = _KNOWN.get(kind) or describe(self._vocabulary, track.recent_features(oddest=True))
        return Unusual(track.sensor, time, track.body, kind, description, track.last_position)

    def anomaly(self, track: Track, id: int, kind: AlarmKind, start: float, novelty: float) -> Anomaly:
        table, features = self._table, track.recent_features()
        slot, _ = nearest_mean(features, -1, table.arrays)
        nearest = int(table.ids[slot]) if slot >= 0 and table.ids[slot] in table.slots else None
        difference = contrast(self._vocabulary, features, table.mean(nearest)) if nearest else None
        description = _KNOWN.get(kind) or describe(self._vocabulary, features, table.background())
        return Anomaly(track.sensor, track.last_seen, track.body, id, "started", kind, start, host.time(), novelty,
                       description, nearest, self._name_of(nearest), difference, track.last_position,
                       geometry.placement(track)[0], None)  # fmt: skip

    def posture(self, track: Track, time: float) -> Posture:
        vocabulary, features = self._vocabulary, _latest(track)
        values = vocabulary.relevances(vocabulary.stated(features)).astype(float).round(3).tolist()
        seen = {name: value for name, value in zip(vocabulary.features, values, strict=True) if value == value}
        found = words(track.pool.bodies.states["info"]["cells"][track.row])
        return Posture(track.sensor, time, track.body, found, seen, describe(vocabulary, features))

    def _started(self, track: Track, episode: OpenEpisode, time: float) -> Episode:
        """A name covers both hands and many people's ways, so a named start is described by what this body does."""
        if episode.name:
            description, found = self._describe(track), geometry.settled_pointing(track)
            track.arms_due = time  # so that a Pointing follows in this frame
        else:
            description, found = self._describe_cluster(episode.cluster, geometry.is_flat(track)), None
        arm = found or (geometry.active_side(track), None)
        return Episode(track.sensor, time, track.body, episode.id, "started", episode.cluster, episode.name,
                       description, episode.start, host.time(), None, episode.confidence, *geometry.placement(track),
                       *arm)  # fmt: skip

    def _describe_cluster(self, cluster: int, flat: bool) -> str:
        """Words cost more than the rest of a frame, and a settled cluster's hardly change."""
        mean, background = self._table.mean(cluster), self._table.background()
        if flat:  # the cluster may have been learned in 3D
            mean = self._vocabulary.flattened(mean)
        grounds = np.fmin(np.concatenate((mean, mean - 2 if background is None else background)), 2)  # no NaN
        said = self._said.get(self._table.slots[cluster])
        if said is None or abs(grounds - said[0]).max() > _SAME:
            said = self._said[self._table.slots[cluster]] = grounds, describe(self._vocabulary, mean, background)
        return said[1]

    def _describe(self, track: Track) -> str:
        return describe(self._vocabulary, track.recent_features())
