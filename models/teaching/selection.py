"""Which episodes, seconds and events a person means to erase."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from ...device.skeleton import BodyId, InputError
from ..catalog.records import ALARM_TAIL, EpisodeRecord
from ..episodes import Clip
from ..storage.checkpoints import LAST_CLIPPED
from ..storage.store import storable
from .steps import IF_DUE, Steps

Kept = dict[str, Any]  # an event as the history holds it


class Piece(NamedTuple):
    """What stays of an episode on one side of an erased span."""

    row: EpisodeRecord
    clip: Clip | None


@dataclass
class Selection:
    """Whatever fits all that is given."""

    episodes: list[int] | None = None
    sensor: str | None = None
    body: int | str | None = None
    since: float | None = None
    until: float | None = None
    everything: bool = False
    keep_taught: bool = False

    def __post_init__(self) -> None:
        given = self.episodes, self.sensor, self.body, self.since, self.until
        if self.everything != all(each is None for each in given):
            raise InputError("expected either everything, or what to erase: episodes, a sensor, a body, since or until")
        self.first = -math.inf if self.since is None else self.since
        self.last = math.inf if self.until is None else self.until
        if not self.first <= self.last:
            raise InputError("since: expected a time before until")
        self._listed = None if self.episodes is None else set(self.episodes)

    def fits(self, episode: int | None, sensor: str, body: BodyId | None, began: float) -> bool:
        """Whether it takes in something that began at this UTC and still goes on."""
        return (
            (self._listed is None or episode in self._listed)
            and (self.sensor is None or storable(self.sensor) == storable(sensor))
            and (self.body is None or (sensor != "" and str(body) == str(self.body)))
            and began <= self.last
        )

    def touches(self, row: EpisodeRecord) -> bool:
        """An alarm's skeletons reach a little beyond its ends."""
        lead, tail = (max(row.alarm.lead, 0.0), ALARM_TAIL) if row.alarm and row.has_clip else (0.0, 0.0)
        spared = (self.keep_taught and row.permanent) or row.utc + row.seconds + tail < self.first
        return not spared and self.fits(row.id, row.sensor, row.body, row.utc - lead)

    def covers(self, row: EpisodeRecord) -> bool:
        """Whether a row that it touches goes whole."""
        return row.withdrawn or not row.sensor or (self.first <= row.utc and row.utc + row.seconds <= self.last)

    def covers_all_until(self, utc: float) -> bool:
        """Whether it takes in whatever anybody did up to then."""
        return (self.episodes, self.sensor, self.body, self.since) == (None, None, None, None) and utc <= self.last

    def pieces(self, row: EpisodeRecord, clip: Clip | None) -> list[Piece]:
        """What stays before the span and after it. An example whose skeletons are cut is an example no longer."""
        end, found = row.utc + row.seconds, []
        routine = not (row.taught or row.alarm)
        if clip is not None and routine and self.first < row.utc + LAST_CLIPPED < end - clip.times[-1]:
            clip = None  # after a crash, the skeletons of a long episode are from its beginning
        sides = (row.utc < self.first, row.utc, min(self.first, end)), (self.last < end, max(self.last, row.utc), end)
        for before, (exists, begins, ends) in zip((True, False), sides, strict=True):
            if not exists:
                continue
            own = replace(row, utc=begins, start=row.start + begins - row.utc, seconds=ends - begins)
            part = None
            if clip is not None:  # an alarm's skeletons are of its first seconds, and an episode's of its last
                utcs = clip.times + (row.utc - row.alarm.lead if row.alarm else end - clip.times[-1])
                kept = utcs < self.first if before else utcs > self.last
                if kept.sum() > 1:
                    part = Clip(clip.times[kept] - clip.times[kept][0], clip.joints[kept], clip.moving)
                    own = replace(own, alarm=row.alarm and row.alarm._replace(lead=begins - float(utcs[kept][0])))
                if kept.all():
                    found.append(Piece(own, clip))
                    continue
            found.append(Piece(replace(own, has_clip=part is not None, placed=False, rejected=(), normal=False), part))
        return sorted(found, key=lambda piece: 0 if piece.clip is None else -len(piece.clip.times))

    def events(self, history: list[Kept], erased: Collection[int], dates: Mapping[int, float]) -> Steps[list[Kept]]:
        """Those that fit, and those of the `erased` episodes. An episode's start and end go together.

        An event fits by when it was kept, or by the date of its frame, which `dates` may have under its number.
        """
        meant, episodes, found = set(), set(), []
        for each in history:
            utcs = each["kept"], dates.get(each["number"], each["kept"])
            if self.everything or any(self._means(each, utc) for utc in utcs):
                meant.add(each["number"])
                episodes.add(each.get("id"))
            yield IF_DUE
        for each in history:
            if each["number"] in meant or ("id" in each and (each["id"] in episodes or each["id"] in erased)):
                found.append(each)
            yield IF_DUE
        return found

    def _means(self, event: Kept, utc: float) -> bool:
        seen = "sensor" in event and utc >= self.first
        return seen and self.fits(event.get("id"), event["sensor"], event.get("body"), utc)
