"""What a client knows of the episodes that are open, and of those that ended without anyone being seen to stop."""

import math
import time
from dataclasses import replace

from ...device.names import folded, tidy
from ...models.events import Activity, Episode, Event, Reason
from ..events import End

SAME_PLACE = 0.5  # metres within which someone with another id is taken for the one who was lost


def name_key(name: str) -> str:
    """What all spellings of a name share."""
    return folded(tidy(name))


class OpenEpisodes:
    def __init__(self) -> None:
        self._open: dict[int, Episode] = {}  # by id
        self._interrupted: list[Episode] = []  # the ends of named episodes that may still be going on
        self._times: dict[str, float] = {}  # the latest that was heard of each stream

    def held(self, key: str) -> bool | None:
        """Whether the activity with this `name_key` is being done, or None if it may be."""
        if any(start.name and name_key(start.name) == key for start in self._open.values()):
            return True
        return None if any(end.name and name_key(end.name) == key for end in self._interrupted) else False

    def take(self, event: Event) -> None:
        if isinstance(event, Activity | Episode):
            self._times[event.sensor] = event.time
        elif isinstance(event, End):
            self._times.pop(event.sensor, None)
        if isinstance(event, Episode) and event.state == "started":
            self._start(event)
        elif isinstance(event, Episode):
            self._open.pop(event.id, None)
            if event.name and not event.released:
                self._interrupted.append(event)

    def take_late(self, end: Episode) -> None:
        """Take an end that was missed. Later events may have been taken since."""
        if end.id in self._open:
            self.take(end)
        elif end.released:
            self._interrupted = [other for other in self._interrupted if other.id != end.id]

    def ends(self, reason: Reason) -> list[Episode]:
        """An end for each open episode, at the last time that was heard of its sensor."""
        return [
            replace(
                start, state="ended", reason=reason, time=self._times.get(start.sensor, start.time), utc=time.time()
            )
            for start in self._open.values()
        ]

    def replace_all(self, starts: list[Episode]) -> list[Episode]:
        """Take the service's word for what is open. Returns an end for each episode whose own was missed."""
        ids = {start.id for start in starts}
        missed = [end for end in self.ends("disconnected") if end.id not in ids]
        unheard = [start for start in starts if missed or start.id not in self._open]
        for end in missed:
            self.take(end)
        for start in unheard:
            self._start(start)
        return missed

    def _start(self, start: Episode) -> None:
        self._open[start.id] = start
        self._interrupted = [end for end in self._interrupted if not _supersedes(start, end)]


def _supersedes(start: Episode, end: Episode) -> bool:
    """Whether a start is that of the interrupted activity, or shows its person at something else with that arm down."""
    if start.name == end.name:
        return True
    here, there = start.world_position, end.world_position
    near = here is not None and there is not None and math.dist(here[:2], there[:2]) < SAME_PLACE
    arm_up = start.side and end.side and (start.side == end.side or "both" in (start.side, end.side))
    return start.sensor == end.sensor and (start.body == end.body or near) and not arm_up
