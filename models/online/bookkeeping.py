"""Between a recognizer and its model: what frames change in the model, and what edits change in the bodies."""

import time as host
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial

from numpy.typing import NDArray

from ...device.skeleton import BodyId, InputError
from ..catalog.records import EpisodeRecord
from ..detectors.clusters import MAX_CLUSTERS
from ..detectors.tuning import Tuning
from ..events import Event, Reason
from ..state import ModelState
from ..storage.checkpoints import Open
from ..storage.store import storable
from . import arbiter
from .event_builder import EventBuilder
from .track import Capture, OpenEpisode, Track

_REASONS: dict[int, Reason] = {arbiter.CHANGED: "changed", arbiter.UNFAMILIAR: "unfamiliar", arbiter.UNSEEN: "unseen"}


class Bookkeeper:
    """Acts on the arbiter's events. Where `events` is None, nobody listens, so nothing is put into words.

    It is also the model's `Follower`. What an edit makes it say between two frames waits for `take_pending`.
    """

    def __init__(self, state: ModelState, builder: EventBuilder, settings: NDArray, sensors: dict[str, dict]) -> None:
        self._state, self._catalog, self._table, self._builder = state, state.catalog, state.table, builder
        self._settings, self._sensors = settings, sensors
        self._captures: list[Capture] = []
        self._pending: list[Event] = []
        state.followers.add(self)

    def tracks(self) -> list[Track]:
        return [track for tracks in self._sensors.values() for track in tracks.values()]

    def take_pending(self) -> list[Event]:
        events, self._pending = self._pending, []
        return events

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
                self.close(track, "lost" if absent else _REASONS[kind], events, at)
            elif events is not None:
                events.append(self._builder.unusual(track, time, "fall" if kind == arbiter.FELL else "motion"))
        if not self._settings["frozen"][0]:
            changes = (self._merge(grown) if grown else []) + self._make_room()
            if events is not None:
                events += changes

    def close(self, track: Track, reason: Reason, events: list | None, end: float | None = None) -> None:
        """End and record a body's open episode. It lasted until `end`, or else for as long as it fitted."""
        if episode := track.episode:
            end = max(float(track.state["fitted"]) if end is None else end, episode.start)
            if events is not None:
                events.append(self._builder.episode(track, episode, end, reason))
            track.episode, track.episode_floor = None, end
            if track.capture:
                track.capture.episodes.append(episode.id)
            kept = not self._settings["frozen"][0] or (reason == "taught" and self._state.editing)
            clip = track.clip(episode.start, end) if kept or episode.name else None
            clip = clip if clip and len(clip.times) > 1 else None
            self._state.record(self._record(track, episode, end), clip if kept else None)
            if clip and episode.name:
                self._state.recent.add_start(episode.id, clip)

    # Demonstrations

    @contextmanager
    def capture(self, seconds: float, body: BodyId | None, sensor: str | None) -> Iterator[Capture]:
        """Of the one body that fits, whose id may be given as text. Episodes are cut at both its ends."""
        seen = [track for track in self.tracks() if sensor in (None, track.sensor)]
        fitting = [track for track in seen if body is None or str(body) == str(track.body)]
        if not fitting:
            raise InputError("nobody is in view" if body is None and sensor is None else "no such body is in view")
        if len(fitting) > 1:
            whom = ", ".join(f"body {track.body} of {track.sensor}" for track in fitting[:6])
            raise InputError(f"{len(fitting)} people are in view ({whom}): say which body, or which sensor")
        [track] = fitting
        if track.capture:
            raise InputError(f"body {track.body} is already demonstrating")
        self._cut(track, self._pending)
        now = track.last_seen
        track.capture = shown = Capture(track.sensor, track.body, now, now + seconds, host.time())
        self._captures.append(shown)
        try:
            yield shown
        finally:
            self._captures.remove(shown)
            if track.capture is shown:
                track.capture = None

    def capturing(self) -> bool:
        return any(not shown.done.done() for shown in self._captures)

    def finish_capture(self, track: Track, shown: Capture, events: list) -> None:
        self._cut(track, events)
        track.capture = None
        if shown.outcome is None:
            shown.seen = track.clip(shown.start, shown.end)
            lost = InputError(f"body {track.body} was lost before the demonstration was over")
            shown.finish(lost if track.last_seen < shown.end - 0.1 else shown.seen)

    # As a Follower

    def open_episodes(self) -> Iterator[Open]:
        for track in () if self._settings["frozen"][0] else self.tracks():
            if episode := track.episode:
                end = max(float(track.state["fitted"]), episode.start)
                yield self._record(track, episode, end), partial(track.clip, episode.start, end)

    def busy(self) -> set[int]:
        return {int(self._table.ids[track.state[name]]) for track in self.tracks() for name in ("current", "episode")}

    def interrupt(self, clusters: Collection[int]) -> None:
        for track in self.tracks():
            if track.episode and track.episode.cluster in clusters:
                self._cut(track, self._pending)

    def named_episodes(self) -> dict[int, int]:
        return {each.id: each.cluster for track in self.tracks() if (each := track.episode) and each.name}

    def dismiss(self, episode: int) -> None:
        """The arbiter is not told, so the body does not start it again until it has done something else."""
        for track in self.tracks():
            if track.episode and track.episode.id == episode:
                self.close(track, "taught", self._pending)

    def forget(self, meant: Callable[[int | None, str, float], bool]) -> None:
        for shown in self._captures:
            if meant(None, shown.sensor, shown.utc):
                shown.finish(InputError("what the demonstration saw has been erased"))
        for track in self.tracks():
            id, utc = (track.episode.id, track.episode.utc) if track.episode else (None, host.time())
            if meant(id, track.sensor, utc):
                self._cut(track, self._pending)

    def redirect(self, cluster: int, into: int | None) -> None:
        for track in self.tracks():
            track.redirect(self._table.slots[cluster], -1 if into is None else self._table.slots[into])
            if track.episode and track.episode.cluster == cluster and into is not None:
                track.episode.cluster = into

    def _cut(self, track: Track, events: list) -> None:
        """The body's next episode begins no earlier than now."""
        self.close(track, "taught", events)
        track.state["episode"], track.episode_floor = -1, track.last_seen

    def _record(self, track: Track, episode: OpenEpisode, end: float) -> EpisodeRecord:
        where = storable(track.sensor), track.body, episode.utc, episode.start, end - episode.start, track.moving
        return EpisodeRecord(episode.id, self._catalog.uid(episode.id), *where, True, episode.cluster)

    def _spawn(self, track: Track, slot: int, time: float, events: list | None) -> None:
        cluster = self._state.spawn(slot)
        if track.capture:
            track.capture.spawned.append(cluster)
        if events is not None:
            events.append(self._builder.novel(track, time, cluster))

    def _start(self, track: Track, slot: int, since: float, time: float, events: list | None) -> None:
        cluster, start = int(self._table.ids[slot]), max(since, track.episode_floor)
        id, name = self._catalog.new_id("episode"), self._catalog.name_of(cluster)
        track.episode = OpenEpisode(id, cluster, name, start, host.time())
        if events is not None:
            events.append(self._builder.episode(track, track.episode, time, None))

    def _merge(self, grown: int) -> list[Event]:
        """Merge a cluster with one that it has grown into."""
        labels = self._catalog.clusters
        if labels[grown].pinned:
            return []
        other = self._table.nearest(grown, Tuning.merge_radius * self._settings["threshold"][0] * self._table.radius())
        if other is None or labels[other].pinned:
            return []
        return [self._state.remove(max(grown, other), into=min(grown, other))]

    def _make_room(self) -> list[Event]:
        """Keep a slot free for the next spawn."""
        full = len(self._table.slots) >= MAX_CLUSTERS - 1
        return [self._state.remove(cluster) for cluster in self._state.spare_clusters()[:1]] if full else []
