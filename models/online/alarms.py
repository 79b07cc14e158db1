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
_TO_SOUND_AGAIN = 2.0  # seconds for which it waits once they are back, if the kernel calmed down meanwhile
_MISSED = 0.2  # seconds for which a body is unseen before a newcomer may be taken for it
_SAME_PLACE = 1.0  # metres within which a new id is taken for the one who was lost
_REFRESH = 1.0  # seconds between two updates of an open alarm's row


class Alarms:
    """`away` holds each lost body whose alarm waits, with the state that the kernel had of it."""

    def __init__(self, state: ModelState, builder: EventBuilder, streams: Mapping[str, Stream]) -> None:
        self._state, self._catalog, self._builder, self._streams = state, state.catalog, builder, streams
        self.open: dict[Track, OpenAlarm] = {}
        self.away: dict[Track, Any] = {}

    def start(self, track: Track, kind: AlarmKind, since: float, novelty: float, events: list) -> None:
        if kind == "unfamiliar" and track.capture:  # someone who demonstrates is expected to do something new
            return
        if (alarm := self.open.get(track)) and alarm.calmed is not None and alarm.started.kind == kind:
            alarm.calmed, alarm.waits_until = None, math.inf
            return
        self.end(track, "changed", events, since)
        stream, start = self._streams[track.sensor], min(max(since, track.erased_until), track.last_seen)
        earlier = self._earlier(stream, track, kind, start)
        id = earlier.id if earlier else self._catalog.new_id("episode")
        event = self._builder.anomaly(track, id, kind, start, _rounded(novelty))
        found = Findings(event.novelty, event.description, event.nearest, event.difference, event.position)
        where = stream.sensor, track.body, track.utc(start), start, 0.0, track.moving, False, None
        row = EpisodeRecord(id, self._catalog.uid(id), *where, kind=kind, recording=stream.recording, alarm=found)
        self.open[track] = OpenAlarm(event, None if earlier else row, peak=event.novelty)
        self._refresh(track)
        events.append(event)

    def calm(self, track: Track, end: float, peak: float, absent: bool, events: list) -> None:
        """The kernel has ended an alarm. If that is only because the body is `absent`, it waits."""
        if alarm := self.open.get(track):
            alarm.peak = max(alarm.peak, _rounded(peak))
            if absent:
                alarm.calmed, alarm.waits_until = min(end, track.last_seen), math.inf
                track.alarm_due = track.last_seen
            else:
                self.end(track, "changed", events, end)

    def follow(self, track: Track, events: list) -> None:
        """For a body in view whose `alarm_due` has come."""
        alarm = self.open[track]
        if alarm.calmed is not None:
            alarm.waits_until = min(alarm.waits_until, track.last_seen + _TO_SOUND_AGAIN)
        if track.last_seen >= alarm.waits_until:
            self.end(track, "unseen", events)
        else:
            self._refresh(track)

    def end(self, track: Track, reason: Reason, events: list, end: float | None = None) -> None:
        if alarm := self.open.get(track):
            self._refresh(track, end := self._end_of(track, end))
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
            self._refresh(track)
            self.away[track] = states[track.row].copy()
        else:
            self.end(track, reason, events)

    def resume(self, track: Track) -> None:
        """If a body that has just appeared is one whose alarm waits, that alarm goes on."""
        here = [
            other for other in self.open
            if other.sensor == track.sensor and other.last_seen < track.last_seen - _MISSED
        ]  # fmt: skip
        same = [other for other in here if other.body == track.body] or [
            other for other in here
            if other.last_position and track.last_position
            and math.dist(other.last_position, track.last_position) < _SAME_PLACE
        ]  # fmt: skip
        for other in same[:1]:
            states = track.pool.bodies.states
            known = self.away.pop(other) if other in self.away else states[other.row]
            for detector in ("anomaly", "fall"):
                states[detector][track.row], known[detector] = known[detector], states[detector][track.row].copy()
            self.open[track], track.alarm_due, other.alarm_due = self.open.pop(other), track.last_seen, math.inf

    def give_up(self, sensor: str, time: float, events: list) -> None:
        """End the alarms of those who have not come back to a sensor by a time."""
        for track in [each for each in self.away if each.sensor == sensor and not 0 <= time - each.last_seen <= AWAY]:
            self.end(track, "lost", events)

    def unfinished(self) -> Iterator[EpisodeRecord]:
        return filter(None, map(self._row, self.open))

    def forget(self, meant: Meant, events: list) -> None:
        for track in list(self.open):
            row = self._row(track)
            if row and row.alarm and meant(row.id, row.sensor, track.body, row.utc - row.alarm.lead):
                self.end(track, "taught", events)

    def _refresh(self, track: Track, end: float | None = None) -> None:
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

    def _row(self, track: Track, end: float | None = None) -> EpisodeRecord | None:
        """As it would be if it ended. One that has left the ledger meanwhile stays out."""
        alarm = self.open[track]
        row = self._catalog.episode(alarm.started.id) if alarm.saved else alarm.row
        if not (row and row.alarm):
            return None
        seconds = self._end_of(track, end) - row.start
        found = row.alarm._replace(novelty=max(row.alarm.novelty, alarm.peak))
        return replace(row, body=track.body, seconds=seconds, alarm=found)

    def _end_of(self, track: Track, end: float | None) -> float:
        alarm = self.open[track]
        return max(next(at for at in (alarm.calmed, end, track.last_seen) if at is not None), alarm.started.start)

    def _earlier(self, stream: Stream, track: Track, kind: str, start: float) -> EpisodeRecord | None:
        """The same alarm, from an earlier reading of the same recording."""
        if not stream.was_read(start):
            return None
        same = "kind = ? AND recording = ? AND sensor = ? AND ? BETWEEN start - 1 AND start + seconds + 1"
        rows = self._catalog.ledger.select(same, kind, stream.recording, stream.sensor, start)
        return next((row for row in list(rows) if row.body == track.body), None)


def _rounded(novelty: float) -> float:
    """JSON has no infinity."""
    return round(min(novelty, 1e6), 3) if novelty == novelty else 1.0
