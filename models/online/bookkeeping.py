"""Everything that frames change in the model: spawned, merged and evicted clusters, and stored episodes."""

import time as host

from numpy.typing import NDArray

from ..detectors.clusters import MAX_CLUSTERS
from ..detectors.tuning import Tuning
from ..episodes import StoredEpisode
from ..events import Event, Reason
from ..model import Model
from . import arbiter
from .clusters import ClusterEntry
from .event_builder import EventBuilder
from .track import OpenEpisode, Track

_REASONS: dict[int, Reason] = {arbiter.CHANGED: "changed", arbiter.UNFAMILIAR: "unfamiliar", arbiter.UNSEEN: "unseen"}


class Bookkeeper:
    """Acts on the arbiter's events. Where `events` is None, nobody listens, so nothing is put into words."""

    def __init__(self, model: Model, builder: EventBuilder, settings: NDArray, sensors: dict[str, dict]) -> None:
        self._model, self._table, self._builder = model, model.table, builder
        self._settings, self._sensors = settings, sensors

    def apply(self, track: Track, raw: NDArray, time: float, events: list | None, absent: bool = False) -> None:
        """`absent` says that the frame lacked this body."""
        grown = None
        for _, kind, slot, at in raw.tolist():
            if kind == arbiter.SPAWNED:
                self._spawn(track, slot, time, events)
            elif kind == arbiter.STARTED:
                self._start(track, slot, at, time, events)
            elif kind in _REASONS:
                grown = track.episode and track.episode.cluster
                self.close(track, time, "lost" if absent else _REASONS[kind], events, at)
            elif events is not None:
                events.append(self._builder.unusual(track, time, "fall" if kind == arbiter.FELL else "motion"))
        if not self._settings["frozen"][0]:
            changes = (self._merge(grown) if grown else []) + self._make_room()
            if events is not None:
                events += changes

    def close(self, track: Track, time: float, reason: Reason, events: list | None, end: float | None = None) -> None:
        """End and store a body's open episode. It lasted until `end`, or else for as long as it fitted."""
        if episode := track.episode:
            if events is not None:
                events.append(self._builder.episode(track, episode, time, reason))
            end = max(float(track.state["fitted"]) if end is None else end, episode.start)
            track.episode, track.episode_floor = None, end
            if (reason == "taught" or not self._settings["frozen"][0]) and episode.cluster.id in self._table.by_id:
                clip = track.clip(episode.start, end)
                where = (track.sensor, track.body, episode.utc, episode.start, end - episode.start)
                if len(clip.times) > 1:
                    self._model.add_episode(StoredEpisode(episode.id, episode.cluster.id, *where, clip.moving), clip)

    def _spawn(self, track: Track, slot: int, time: float, events: list | None) -> None:
        entry = self._model.add_cluster(slot)
        if track.capture:
            track.capture.spawned.append(entry)
        if events is not None:
            events.append(self._builder.novel(track, time, entry))

    def _start(self, track: Track, slot: int, since: float, time: float, events: list | None) -> None:
        cluster, start = self._table.by_slot[slot], max(since, track.episode_floor)
        track.episode = OpenEpisode(self._model.new_id("episode"), cluster, cluster.name, start, host.time())
        if events is not None:
            events.append(self._builder.episode(track, track.episode, time, None))

    def _merge(self, grown: ClusterEntry) -> list[Event]:
        """Merge a cluster with one that it has grown into."""
        if grown.pinned or grown.id not in self._table.by_id:
            return []
        other = self._table.nearest(grown, Tuning.merge_radius * self._settings["threshold"][0] * self._table.radius())
        if other is None or other.pinned:
            return []
        older, younger = sorted((grown, other), key=lambda entry: entry.id)
        return [self._model.remove_cluster(younger, into=older)]

    def _make_room(self) -> list[Event]:
        """Keep a slot free for the next spawn."""
        if len(self._table.by_id) < MAX_CLUSTERS - 1:
            return []
        states = [track.state for tracks in self._sensors.values() for track in tracks.values()]
        busy = {state[field] for state in states for field in ("current", "episode")}
        spare = [entry for entry in self._table.by_id.values() if not entry.pinned and entry.slot not in busy]
        return [self._model.remove_cluster(min(spare, key=lambda entry: entry.last_seen or 0))] if spare else []
