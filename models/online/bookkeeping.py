"""Between a recognizer and its model: what frames change in the model, and what edits change in the bodies."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal

from msgspec.structs import replace
from numpy.typing import NDArray

from ...device.skeleton import BodyId, InputError
from ..catalog.records import EpisodeRecord
from ..detectors import anomalies
from ..detectors.clusters import MAX_CLUSTERS
from ..detectors.tuning import Tuning
from ..events import Event, Reason
from ..repair.furniture import FURNITURE
from ..state import ModelState
from ..storage.checkpoints import Open
from ..storage.store import storable
from . import arbiter
from .alarms import Alarms
from .event_builder import EventBuilder
from .streams import Meant, Stream
from .track import Capture, OpenEpisode, Track

_REASONS: dict[int, Reason] = {
    arbiter.CHANGED: "changed", arbiter.UNFAMILIAR: "unfamiliar", arbiter.UNSEEN: "unseen",
    arbiter.RELEASED: "changed", arbiter.HIDDEN: "unseen",
}  # fmt: skip
_UNUSUAL: dict[int, Literal["fall", "down", "motion"]] = {
    arbiter.FELL: "fall", anomalies.STILL_DOWN: "down", arbiter.ODD: "motion",
}  # fmt: skip
_SURE_BY = 1.2  # confidence is a half at the threshold, and rises by 1 over this distance
_GESTURE_LEAD = 1.0  # seconds of skeletons that are kept from before a gesture, which may have been done slowly


class Bookkeeper:
    """Acts on the arbiter's events. Where `events` is None, nobody listens, so nothing is put into words.

    It is also the model's `Follower`. What an edit makes it say between two frames waits for `take_pending`.
    """

    def __init__(self, state: ModelState, builder: EventBuilder, settings: NDArray, sensors: dict[str, dict]) -> None:
        self._state, self._catalog, self._table, self._builder = state, state.catalog, state.table, builder
        self._settings, self._sensors = settings, sensors
        self.streams: dict[str, Stream] = {}
        self.alarms = Alarms(state, builder, self.streams)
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
        for kind, slot, at, distance in raw.tolist():
            if kind == arbiter.SPAWNED:
                self._spawn(track, slot, time, events)
            elif kind in (arbiter.STARTED, arbiter.GESTURED):
                episode = self._start(track, slot, at, distance, kind == arbiter.GESTURED)
                if events is not None:
                    events.append(self._builder.episode(track, episode, time, None))
            elif kind in _REASONS:
                if episode := track.gesture if kind in (arbiter.RELEASED, arbiter.HIDDEN) else track.episode:
                    grown = episode.cluster
                    self._close(track, episode, "lost" if absent else _REASONS[kind], events, at)
            elif events is None:
                pass
            elif kind == anomalies.ALARMED:
                self.alarms.start(track, anomalies.KINDS[slot], at, distance, events)
            elif kind == anomalies.CALMED:
                self.alarms.calm(track, at, distance, absent, events)
            else:
                events.append(self._builder.unusual(track, time, _UNUSUAL[kind]))
        if not self._settings["frozen"][0]:
            changes = (self._merge(grown) if grown else []) + self._make_room()
            if events is not None:
                events += changes

    def close_all(self, track: Track, reason: Reason, events: list) -> None:
        for episode in track.episodes:
            self._close(track, episode, reason, events)
        if stream := self.streams.get(track.sensor):
            self.alarms.drop(track, reason, events)
            stream.leave(track)

    # Demonstrations

    @contextmanager
    def capture(self, seconds: float, body: BodyId | None, sensor: str | None) -> Iterator[Capture]:
        """Of the one body that fits, whose id may be given as text. Episodes are cut at both its ends."""
        seen = [track for track in self.tracks() if sensor in (None, track.sensor)]
        people = [track for track in seen if track.verdict != FURNITURE]
        fitting = people if body is None else [track for track in seen if str(body) == str(track.body)]
        if not fitting:
            raise InputError("nobody is in view" if body is None and sensor is None else "no such person is in view")
        if len(fitting) > 1:
            whom = ", ".join(f"body {track.body} of {track.sensor}" for track in fitting[:6])
            raise InputError(f"{len(fitting)} people are in view ({whom}): say which body, or which sensor")
        [track] = fitting
        if track.capture:
            raise InputError(f"person {track.body} is already demonstrating")
        self._cut(track, self._pending)
        now = track.last_seen
        track.capture = shown = Capture(track.sensor, track.body, now, now + seconds, track.utc(now))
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
            lost = InputError(f"person {track.body} was lost before the demonstration was over")
            shown.finish(lost if track.last_seen < shown.end - 0.1 else shown.seen)

    # As a Follower

    def checkpoints(self) -> Iterator[Open]:
        for track in self.tracks():
            for episode in track.episodes:
                if row := self._record(track, episode, end := track.fitted(episode)):
                    yield row, None if self._settings["frozen"][0] else partial(track.clip, episode.start, end)
        yield from ((row, None) for stream in self.streams.values() for row in stream.unfinished())

    def unfinished(self) -> list[EpisodeRecord]:
        return [*(row for row, _ in self.checkpoints()), *self.alarms.unfinished()]

    def busy(self) -> set[int]:
        return {int(self._table.ids[track.state[name]]) for track in self.tracks() for name in ("current", "episode")}

    def interrupt(self, clusters: Collection[int]) -> None:
        for track in self.tracks():
            if episodes := [each for each in track.episodes if each.cluster in clusters]:
                self._cut(track, self._pending, episodes)

    def named_episodes(self) -> dict[int, int]:
        return {each.id: each.cluster for track in self.tracks() for each in track.episodes if each.name}

    def dismiss(self, episode: int) -> None:
        """The arbiter is not told, so the body does not start it again until it has done something else."""
        for track in self.tracks():
            for each in [each for each in track.episodes if each.id == episode]:
                self._close(track, each, "taught", self._pending)

    def forget(self, meant: Meant) -> None:
        self.alarms.forget(meant, self._pending)
        for shown in self._captures:
            if meant(None, shown.sensor, shown.body, shown.utc):
                shown.finish(InputError("what the demonstration saw has been erased"))
        for track in self.tracks():
            begun = [(each.id, each.utc) for each in track.episodes] or [(None, track.utc(track.last_seen))]
            if any(meant(id, track.sensor, track.body, utc) for id, utc in begun):
                self._cut(track, self._pending)
                track.erased_until = track.last_seen
        for stream in self.streams.values():
            stream.forget(meant)

    def settle(self, patient: bool) -> None:
        for stream in self.streams.values():
            stream.settle(patient)

    def redirect(self, cluster: int, into: int | None) -> None:
        for track in self.tracks():
            track.redirect(self._table.slots[cluster], -1 if into is None else self._table.slots[into])
            if track.episode and track.episode.cluster == cluster and into is not None:
                track.episode.cluster = into

    def _cut(self, track: Track, events: list, episodes: list[OpenEpisode] | None = None) -> None:
        """An activity starts again, no earlier than now, and a gesture does not."""
        for episode in track.episodes if episodes is None else episodes:
            track.state["gesture" if episode is track.gesture else "episode"] = -1
            self._close(track, episode, "taught", events)
        track.episode_floor = track.clip_floor = track.last_seen

    def _close(
        self, track: Track, episode: OpenEpisode, reason: Reason, events: list | None, end: float | None = None
    ) -> None:
        """End and record an open episode. It lasted until `end`, or else for as long as it fitted."""
        end = track.fitted(episode) if end is None else max(end, episode.start)
        if events is not None:
            events.append(self._builder.episode(track, episode, end, reason))
        track.gesture, track.episode = (None, track.episode) if episode is track.gesture else (track.gesture, None)
        track.episode_floor = max(end, track.episode_floor)
        if track.capture:
            track.capture.episodes.append(episode.id)
        kept = not self._settings["frozen"][0] or (reason == "taught" and self._state.editing)
        clip = track.clip(episode.start - episode.lead, end) if kept or episode.name else None
        clip = clip if clip and len(clip.times) > 1 else None
        if row := self._record(track, episode, end):
            self._state.record(row, clip if kept else None)
        if clip and episode.name:
            self._state.recent.add_start(episode.id, clip)

    def _record(self, track: Track, episode: OpenEpisode, end: float) -> EpisodeRecord | None:
        """None if the model has these seconds from an earlier reading of the same recording."""
        where = storable(track.sensor), track.body, episode.utc, episode.start, end - episode.start, track.moving
        row = EpisodeRecord(episode.id, self._catalog.uid(episode.id), *where, False, episode.cluster)
        stream = self.streams.get(track.sensor)
        return stream.unread(replace(row, recording=stream.recording)) if stream else row

    def _spawn(self, track: Track, slot: int, time: float, events: list | None) -> None:
        cluster = self._state.spawn(slot)
        if track.capture:
            track.capture.spawned.append(cluster)
        if events is not None:
            events.append(self._builder.novel(track, time, cluster))

    def _start(self, track: Track, slot: int, since: float, distance: float, gesture: bool) -> OpenEpisode:
        cluster, start = int(self._table.ids[slot]), max(since, track.episode_floor)
        id, name = self._catalog.new_id("episode"), self._catalog.name_of(cluster)
        confidence = round(min(max(0.5 + (1 - distance) / _SURE_BY, 0.5), 1.0), 3) if name else None
        episode = OpenEpisode(id, cluster, name, start, track.utc(start), confidence)
        if gesture:
            track.gesture, episode.lead = episode, start - max(since - _GESTURE_LEAD, track.clip_floor)
        else:
            track.episode = episode
        return episode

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
