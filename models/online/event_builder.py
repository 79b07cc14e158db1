"""Puts what happened to a body into events, with words."""

import time as host
from typing import Literal

import numpy as np

from ...device.skeleton import Floats
from ..detectors.cluster_table import ClusterTable
from ..events import Episode, Novel, Posture, Presence, Reason, Unusual
from ..postures.describe import contrast, describe
from ..postures.featurizer import words
from .track import OpenEpisode, Track

_SAME = 0.05  # how far any feature may move before a cluster is described anew


def _latest(track: Track) -> Floats:
    return track.pool.bodies.cumulative_relevances[track.row]


class EventBuilder:
    def __init__(self, table: ClusterTable) -> None:
        self._table, self._vocabulary = table, table.featurizer.vocabulary
        self._said: dict[int, tuple[Floats, str]] = {}  # for each slot

    def presence(self, track: Track, time: float, state: Literal["appeared", "lost"]) -> Presence:
        return Presence(track.sensor, time, track.body, state, self._describe(track), track.last_position)

    def episode(self, track: Track, episode: OpenEpisode, time: float, reason: Reason | None) -> Episode:
        """It has started, or with a reason, ended."""
        cluster, state = episode.cluster, "ended" if reason else "started"
        description = self._describe_cluster(cluster)
        return Episode(track.sensor, time, track.body, episode.id, state, cluster, episode.name, description,
                       episode.start, host.time(), reason)  # fmt: skip

    def novel(self, track: Track, time: float, cluster: int) -> Novel:
        table, vocabulary = self._table, self._vocabulary
        nearest, features = table.nearest(cluster), _latest(track)  # an average still holds the way there
        difference = contrast(vocabulary, features, table.mean(nearest)) if nearest else None
        description = describe(vocabulary, features, table.background())
        return Novel(track.sensor, time, track.body, cluster, description, nearest, difference)

    def unusual(self, track: Track, time: float, kind: Literal["fall", "motion"]) -> Unusual:
        odd = describe(self._vocabulary, track.recent_features(oddest=True))
        description = "dropping fast, trunk going horizontal" if kind == "fall" else odd
        return Unusual(track.sensor, time, track.body, kind, description, track.last_position)

    def posture(self, track: Track, time: float) -> Posture:
        vocabulary, features = self._vocabulary, _latest(track)
        values = vocabulary.relevances(features).astype(float).round(3).tolist()
        seen = {name: value for name, value in zip(vocabulary.features, values, strict=True) if value == value}
        found = words(track.pool.bodies.states["info"]["cells"][track.row])
        return Posture(track.sensor, time, track.body, found, seen, describe(vocabulary, features))

    def _describe_cluster(self, cluster: int) -> str:
        """Words cost more than the rest of a frame, and a settled cluster's hardly change."""
        mean, background = self._table.mean(cluster), self._table.background()
        grounds = np.fmin(np.concatenate((mean, mean - 2 if background is None else background)), 2)  # no NaN
        said = self._said.get(self._table.slots[cluster])
        if said is None or abs(grounds - said[0]).max() > _SAME:
            said = self._said[self._table.slots[cluster]] = grounds, describe(self._vocabulary, mean, background)
        return said[1]

    def _describe(self, track: Track) -> str:
        return describe(self._vocabulary, track.recent_features())
