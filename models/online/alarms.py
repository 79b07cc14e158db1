"""From the kernel's raw alarms to Anomaly events, and to rows of the ledger that exist from the moment they start."""

import dataclasses
import math
import time as host
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..catalog.records import ALARM_TAIL, EpisodeRecord, Findings
from ..episodes import MOST_FRAMES, Clip
from ..events import AlarmKind, Reason
from ..state import ModelState
from .event_builder import EventBuilder
from .streams import Meant, Stream
from .track import OpenAlarm, Track

LEAD = 3.0  # seconds of skeletons that are kept from before an alarm
AWAY = 5.0  # seconds for which the alarm of someone who is lost waits for them
_SAME_PLACE = 1.0  # metres within which a new id is taken for the one who was lost
_REFRESH = 1.0  # seconds between two updates of an open alarm's row


class Alarms:
    """`away` holds each lost body whose alarm waits, with the state that the kernel had of it."""

    def __init__(self, state: ModelState, builder: EventBuilder, streams: Mapping[str, Stream]) -> None:
        self._state, self._catalog, self._builder, self._streams = state, state.catalog, builder, streams
        self.open: dict[Track, OpenAlarm] = {}
        self.away: dict[Track, Any] = {}

    def start(self, track: Track, kind: AlarmKind, since: float, novelty: float, events: list) -> None:
        self.end(track, "changed", events, since)
        stream, start = self._streams[track.sensor], min(max(since, track.erased_until), track.last_seen)
        earlier = self._earlier(stream, track, kind, start)
        id = earlier.id if earlier else self._catalog.new_id("episode")
        event = self._builder.anomaly(track, id, kind, start, _rounded(novelty))
        found = Findings(event.novelty, event.description, event.nearest, event.difference, event.position)
        where = stream.sensor, track.body, track.utc(start), start, 0.0, track.moving, False, None
        row = EpisodeRecord(id, self._catalog.uid(id), *where, kind=kind, recording=stream.recording, alarm=found)
        self.open[track] = OpenAlarm(event, None if earlier else row)
        self.refresh(track)
        events.append(event)

    def refresh(self, track: Track, end: float | None = None) -> None:
        """Bring an open alarm's length up to date, and its skeletons until there are as many as can be kept."""
        track.alarm_due = track.last_seen + _REFRESH
        alarm = self.open[track]
        if not (row := self._row(track, end)) or not row.alarm:
            return
        clip = None
        if not row.permanent and track not in self.away and len(alarm.times) < MOST_FRAMES:
            since = alarm.times[-1] + 1e-6 if len(alarm.times) else max(row.start - LEAD, track.erased_until)
            times, joints = track.skeletons(since, row.start + row.seconds + ALARM_TAIL)
            alarm.times = np.concatenate((alarm.times, times))[:MOST_FRAMES]
            alarm.joints = np.concatenate((alarm.joints, joints))[:MOST_FRAMES]
            if len(times) and len(alarm.times) > 1:
                clip = Clip(alarm.times - alarm.times[0], alarm.joints, track.moving)
                row = replace(row, alarm=row.alarm._replace(lead=row.start - float(alarm.times[0])))
        self._state.record_alarm(row, clip)
        alarm.saved = True

    def end(
        self, track: Track, reason: Reason, events: list, end: float | None = None, peak: float | None = None
    ) -> None:
        if alarm := self.open.get(track):
            end = max(track.last_seen if end is None else end, alarm.started.start)
            alarm.peak = max(alarm.started.novelty, _rounded(peak or 0))
            self.refresh(track, end)
            ending = {"time": end, "utc": host.time(), "novelty": alarm.peak, "position": track.last_position}
            events.append(dataclasses.replace(alarm.started, state="ended", reason=reason, **ending))
            del self.open[track]
        self.away.pop(track, None)
        track.alarm_due = math.inf

    def drop(self, track: Track, reason: Reason, events: list) -> None:
        """A body is no longer followed. One that was plunging has fallen."""
        states, alarm = track.pool.bodies.states, self.open.get(track)
        if states["plunging"][track.row] and not (alarm and alarm.started.kind != "unfamiliar"):
            self.start(track, "fall", track.last_seen, 1.0, events)
            self.end(track, reason, events)
        elif alarm and reason == "lost":
            self.refresh(track)
            self.away[track] = states["anomaly"][track.row].copy()
        else:
            self.end(track, reason, events)

    def resume(self, track: Track) -> None:
        """If a body that has just appeared is one whose alarm waits, that alarm goes on."""
        here = [other for other in self.away if other.sensor == track.sensor]
        same = [other for other in here if other.body == track.body] or [
            other for other in here
            if other.last_position and track.last_position
            and math.dist(other.last_position, track.last_position) < _SAME_PLACE
        ]  # fmt: skip
        if same:
            track.pool.bodies.states["anomaly"][track.row] = self.away.pop(same[0])
            self.open[track], track.alarm_due = self.open.pop(same[0]), track.last_seen

    def give_up(self, sensor: str, time: float, events: list) -> None:
        """End the alarms of those who have not come back to a sensor by a time."""
        for track in [each for each in self.away if each.sensor == sensor and not 0 <= time - each.last_seen <= AWAY]:
            self.end(track, "lost", events)

    def unfinished(self) -> Iterator[EpisodeRecord]:
        return filter(None, map(self._row, self.open))

    def forget(self, meant: Meant, events: list) -> None:
        for track in list(self.open):
            row = self._row(track)
            if row and row.alarm and any(meant(row.id, row.sensor, id, row.utc - row.alarm.lead) for id in track.ids):
                self.end(track, "taught", events)

    def _row(self, track: Track, end: float | None = None) -> EpisodeRecord | None:
        """As it would be if it ended. One that has left the ledger meanwhile stays out."""
        alarm = self.open[track]
        row = self._catalog.episode(alarm.started.id) if alarm.saved else alarm.row
        if not (row and row.alarm):
            return None
        seconds = max((track.last_seen if end is None else end) - row.start, 0.0)
        found = row.alarm._replace(novelty=max(row.alarm.novelty, alarm.peak))
        return replace(track.own(row), seconds=seconds, alarm=found)

    def _earlier(self, stream: Stream, track: Track, kind: str, start: float) -> EpisodeRecord | None:
        """The same alarm, from an earlier reading of the same recording."""
        if not stream.was_read(start):
            return None
        same = "kind = ? AND recording = ? AND sensor = ? AND ? BETWEEN start - 1 AND start + seconds + 1"
        rows = self._catalog.ledger.select(same, kind, stream.recording, stream.sensor, start)
        return next((row for row in list(rows) if {row.body, row.first_body} & set(track.ids)), None)


def _rounded(novelty: float) -> float:
    """JSON has no infinity."""
    return round(min(novelty, 1e6), 3) if novelty == novelty else 1.0
