"""What took place in a span of time, from the ledger and from what recognizers still have open."""

from collections.abc import Collection
from typing import Literal, NamedTuple, get_args

from ..device.skeleton import BodyId
from .catalog.catalog import Catalog
from .catalog.records import EpisodeRecord, body_of
from .events import AlarmKind, Position
from .state import ModelState

Kind = Literal["episode", "alarm", "presence", "watch"]
_COLUMNS = "id, kind, sensor, body, utc, seconds, cluster, has_clip"


class Alarm(NamedTuple):
    """As its Anomaly event says. `acknowledged` is a UTC. Its start is at the time `lead` in its clip."""

    kind: str
    novelty: float
    description: str
    nearest: int | None
    difference: str | None
    position: Position | None
    acknowledged: float | None
    normal: bool
    lead: float = 0.0


class Occurrence(NamedTuple):
    """It began at `utc`. During a "presence" a body was in view, and during a "watch" a sensor was sending frames.

    Those two come in pieces of at most an hour, and a watch's `body` is "". If the tracker gave someone a new id,
    their episodes and presences all have the first. An alarm has a `cluster` once it has been named.
    """

    id: int
    kind: Kind
    sensor: str
    body: BodyId
    utc: float
    seconds: float
    open: bool
    cluster: int | None
    has_clip: bool
    alarm: Alarm | None


def occurrences(
    state: ModelState, since: float, until: float, kinds: Collection[str] | None = None
) -> list[Occurrence]:
    """All that overlaps a span of UTC or touches it, the oldest first. Examples from files have the sensor ""."""
    state.settle(patient=True)
    catalog, kinds = state.catalog, get_args(Kind) if kinds is None else kinds
    plain, alarms = [kind for kind in kinds if kind != "alarm"], get_args(AlarmKind) if "alarm" in kinds else ()
    unfinished = {row.id: row for follower in list(state.followers) for row in follower.unfinished()}
    rows = [EpisodeRecord.of_row(row) for row in catalog.ledger.during(since, until, alarms, "*")]
    rows = [row for row in rows if row.id not in unfinished] + [
        row for row in unfinished.values()
        if row.kind in (*plain, *alarms) and row.utc <= until and row.utc + row.seconds >= since
    ]  # fmt: skip
    found = [  # most rows are not worth making a record of
        Occurrence(id, kind, sensor, body_of(body), utc, seconds, False, catalog.resolve(cluster), clip == 1, None)
        for id, kind, sensor, body, utc, seconds, cluster, clip in catalog.ledger.during(since, until, plain, _COLUMNS)
    ]
    found += [_occurrence(catalog, row, row.id in unfinished) for row in rows]
    found = [each for each in found if each.id not in state.past] if state.past else found
    return sorted(found, key=lambda each: (each.utc, each.id)) if rows else found


def unacknowledged(state: ModelState) -> int:
    """How many alarms nobody has acknowledged."""
    return state.catalog.ledger.unacknowledged


def _occurrence(catalog: Catalog, row: EpisodeRecord, open: bool) -> Occurrence:
    kind, alarm = row.kind, None
    if found := row.alarm:
        seen = found.novelty, found.description, catalog.resolve(found.nearest), found.difference, found.position
        kind, alarm = "alarm", Alarm(row.kind, *seen, row.acknowledged, row.normal, found.lead)
    cluster = catalog.resolve(row.cluster)
    return Occurrence(row.id, kind, row.sensor, row.body, row.utc, row.seconds, open, cluster, row.has_clip, alarm)  # pyright: ignore[reportArgumentType]
