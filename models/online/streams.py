"""Dates what each sensor sees, and keeps the ledger's rows for when it watched and who was in view."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from time import monotonic

from msgspec.structs import replace

from ...device.dating import SET_BACK, StreamClock
from ...device.relinking import Linker
from ...device.skeleton import BodyId, Frame
from ..catalog.records import EpisodeRecord
from ..repair.furniture import PERSON
from ..state import ModelState
from ..storage.store import storable
from .newcomers import Newcomers
from .track import Track

SILENCE = 10.0  # seconds without a frame that end a watch
LONGEST = 3600.0  # seconds in one row, so that the old part of a long watch or presence can expire
SHORTEST = 0.25  # seconds below which a body is only the tracker's flicker
_QUICK_MOVE = 0.05  # seconds. A longer move of a replay's rows is repeated only after twenty times as long.

Meant = Callable[[int | None, str, BodyId, float], bool]


class Stream:
    """One sensor's frames, from its first until it ends or falls silent. `tracks` are the bodies that it follows."""

    def __init__(self, state: ModelState, frame: Frame, tracks: Collection[Track]) -> None:
        self._state, self._catalog, self._tracks = state, state.catalog, tracks
        self.sensor, self.recording, self.clock = storable(frame.sensor), frame.recording, StreamClock(frame)
        self._first_time, self._first_ids, self._rests_until = frame.time, self._next_ids(), -math.inf
        self._first_exemplar, self.linker, self.newcomers = state.normal.clock, Linker(), Newcomers()
        self._recall()
        self._watch = self._open("watch", "", frame.time)

    def take(self, frame: Frame) -> None:
        """Before the frame's bodies are followed."""
        clock = self.clock
        before, offset, run = clock.time, clock.offset, clock.run
        clock.take(frame)
        unbroken = clock.offset == offset and -SET_BACK <= frame.time - before <= SILENCE
        if unbroken and before - self._watch.start < LONGEST:
            return
        self._enter(self._watch, before)
        for track in self._tracks:
            self.leave(track)
        if clock.run != run:
            self._first_ids, self._first_exemplar = self._next_ids(), self._state.normal.clock
        if frame.time == self._first_time < before:
            self._recall()
        self._watch = self._open("watch", "", before if unbroken else frame.time)
        for track in self._tracks:
            if abs(frame.time - track.last_seen) <= clock.pace.gap:
                self.admit(track)

    def admit(self, track: Track) -> None:
        track.offset, track.presence = self.clock.offset, self._open("presence", track.body, track.last_seen)

    def leave(self, track: Track) -> None:
        if track.presence and track.verdict == PERSON:
            self._enter(track.presence, track.last_seen)
        track.presence = None

    def close(self) -> None:
        """After its bodies have left."""
        self._enter(self._watch, self.clock.time)
        self.settle()

    def unfinished(self) -> Iterator[EpisodeRecord]:
        rows = [(each.presence, each.last_seen) for each in self._tracks if each.presence and each.verdict == PERSON]
        return filter(None, (self._until(*each) for each in [(self._watch, self.clock.time), *rows]))

    def forget(self, meant: Meant) -> None:
        """End the rows that an erasure is to reach, and begin new ones."""
        if meant(None, self.sensor, "", self._watch.utc):
            self._enter(self._watch, self.clock.time)
            self._watch = self._open("watch", "", self.clock.time)
        for track in self._tracks:
            if (row := track.presence) and meant(None, self.sensor, track.body, row.utc):
                self.leave(track)
                self.admit(track)

    def unread(self, row: EpisodeRecord) -> EpisodeRecord | None:
        """The longest part of a row that the model does not have from an earlier reading of the same recording."""
        return unread(row, self._read) if self._read else row

    def was_read(self, time: float) -> bool:
        return any(first <= time <= last for first, last in self._read)

    def settle(self, patient: bool = False) -> None:
        """Move a replay's rows back out of the future. If `patient`, that takes only a small share of the time."""
        began = monotonic()
        if (patient and began < self._rests_until) or not (seconds := self.clock.settle()):
            return
        self._catalog.move_back(self.sensor, self._first_ids, seconds)
        self._watch = replace(self._watch, utc=self._watch.utc - seconds)
        self._state.normal.move_back(self.sensor, self._first_exemplar, seconds)
        for track in self._tracks:
            track.move_back(seconds)
        took = monotonic() - began
        self._rests_until = began + 20 * took * (took > _QUICK_MOVE)

    def _next_ids(self) -> dict[str, int]:
        return {kind: self._catalog.next_ids[kind] for kind in ("episode", "presence")}

    def _recall(self) -> None:
        """Find what was read of this recording before. Without dates of its own, it keeps those that it got then."""
        same = "kind = 'watch' AND recording = ? AND sensor = ? ORDER BY start"
        watches = list(self._catalog.ledger.select(same, self.recording, self.sensor)) if self.recording else []
        watches = [row for row in watches if row.id not in self._state.past]
        self._read = [(row.start, row.start + row.seconds) for row in watches]
        if watches and not self.clock.stated:
            self.clock.offset, self._first_ids = watches[0].utc - watches[0].start, self._next_ids()

    def _open(self, kind: str, body: BodyId, start: float) -> EpisodeRecord:
        id, where = self._catalog.new_row_id(kind), (self.sensor, body, start + self.clock.offset, start, 0.0)
        return EpisodeRecord(id, self._catalog.uid(id), *where, False, False, None, kind=kind, recording=self.recording)

    def _until(self, row: EpisodeRecord, end: float) -> EpisodeRecord | None:
        return self.unread(replace(row, seconds=end - row.start)) if end - row.start >= SHORTEST else None

    def _enter(self, row: EpisodeRecord, end: float) -> None:
        if ended := self._until(row, end):
            self._state.record(ended, None)


def unread(row: EpisodeRecord, read: Iterable[tuple[float, float]]) -> EpisodeRecord | None:
    """The longest part of a row outside some spans of its sensor's clock, which are in order."""
    start, end, parts = row.start, row.start + row.seconds, []
    for first, last in read:
        parts.append((start, min(first, end)))
        start = max(start, last)
    start, end = max([*parts, (start, end)], key=lambda part: part[1] - part[0])
    own = replace(row, utc=row.utc + start - row.start, start=start, seconds=end - start)
    return own if own.seconds >= SHORTEST else None
