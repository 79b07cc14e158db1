"""The operations on alarms, and the diary. They work on a frozen recognizer, and leave it frozen."""

import math
import time
from functools import partial
from itertools import pairwise
from typing import get_args

from ...device.skeleton import InputError
from ..diary.days import span_of, zone_named
from ..diary.writing import Records, alarm_entry, write_diary
from ..events import AlarmKind
from ..occurrences import occurrences
from ..state import ModelState
from ..storage.store import storable
from ..validation import within
from .arguments import MOST_RESULTS, checked_name
from .edits import done
from .interface import Reply
from .runner import OperationRunner
from .steps import Steps

_KINDS = get_args(AlarmKind)
_AT_A_TIME = 200  # alarms that are read between two frames
_MOST_PARTS = 20  # episodes of one replay


def alarms(
    runner: OperationRunner, since: float | None = None, until: float | None = None, sensor: str | None = None,
    unacknowledged: bool = False, ids: list[int] | None = None, offset: int = 0, count: int = 50,
    falls_first: bool = False,
) -> Steps[Reply]:  # fmt: skip
    within("offset", offset, 0, 10**9)
    within("count", count, 0, MOST_RESULTS)
    first, last = -math.inf if since is None else since, math.inf if until is None else until
    if first > last:
        raise InputError("since: expected a time before until")
    listed, sensor, found = None if ids is None else set(ids), sensor and storable(sensor), {}
    starts = [utc for (utc,) in runner.catalog.ledger.during(first, last, _KINDS, "utc")]
    for span in pairwise([first, *sorted({utc for utc in starts[::_AT_A_TIME] if utc > first}), last]):
        yield None
        for each in occurrences(runner.state, *span, ["alarm"]):
            unwanted = unacknowledged and each.alarm and each.alarm.acknowledged is not None
            if sensor in (None, each.sensor) and (listed is None or each.id in listed) and not unwanted:
                found[each.id] = each
    ordered = [*reversed(found.values())]
    if falls_first:
        ordered.sort(key=lambda each: bool(each.alarm and each.alarm.kind == "unfamiliar"))
    page, names = ordered[offset : offset + count], runner.catalog.names()
    return {"total": len(found), "alarms": [alarm_entry(each, names) for each in page]}


def acknowledge(runner: OperationRunner, ids: list[int] | None = None, everything: bool = False) -> Steps[Reply]:
    if everything == (ids is not None) or ids == []:
        raise InputError("expected either the ids of alarms, or everything")
    known = dict(runner.catalog.ledger.during(-math.inf, math.inf, _KINDS, "id, acknowledged"))
    if missing := [id for id in ids or () if id not in known]:
        raise InputError(f"alarm {missing[0]}: there is no alarm with this id")
    chosen = [id for id in dict.fromkeys(ids or known) if known[id] is None]
    what = f"alarm {chosen[0]}" if len(chosen) == 1 else f"{len(chosen)} alarms"
    with runner.editing(f"acknowledging {what}") as edit:
        for id in chosen:
            edit.acknowledge(id)
    return (yield from done(runner, edit, None, chosen))


def normal(runner: OperationRunner, id: int, name: str | None = None) -> Steps[Reply]:
    within("id", id, 0, 2**62)
    name, group = None if name is None else checked_name(name), None
    clips = yield runner.state.store.later(partial(runner.state.clips.read, [id] if name else []))
    with runner.editing(f"naming alarm {id}" if name else f"calling alarm {id} normal") as edit:
        edit.call_normal(id)
        if name:
            edit.place(id, group := edit.group(name), clips.get(id))
    reply = yield from done(runner, edit, group, [id])
    yield runner.caught_up
    return reply


def diary(
    runner: OperationRunner, since: float | None = None, until: float | None = None, zone: str | None = None,
    sensor: str | None = None, timeline: bool = True,
) -> Steps[Reply]:  # fmt: skip
    state, local, now = runner.state, zone_named(zone), time.time()

    def describe(cluster: int) -> str:
        """It may have been merged or forgotten since its hour was read."""
        return "" if (id := state.catalog.resolve(cluster)) is None else state.table.describe(id)

    records = Records(partial(occurrences, state), state.catalog.names(), describe)
    span = span_of(since, until, local, now)
    found = yield from write_diary(records, *span, local, now, sensor and storable(sensor), timeline)
    return found | {"seen_before": _seen_before(state, span[0])}


def _seen_before(state: ModelState, utc: float) -> float | None:
    """When the last visit or episode before a moment began."""
    ledger, where = state.catalog.ledger, "kind = ? AND utc < ? AND sensor != '' AND NOT withdrawn ORDER BY utc DESC"
    rows = [row for kind in ("presence", "episode") for row in ledger.select(f"{where} LIMIT 1", kind, utc)]
    return max((row.utc for row in rows if row.id not in state.past), default=None)


def stretch(runner: OperationRunner, episodes: list[int], since: float, until: float) -> Steps[Reply]:
    """What can be replayed of a stretch. An episode's clip has its last seconds, and an alarm's has its first."""
    if not since <= until:
        raise InputError("since: expected a time before until")
    state, wanted = runner.state, set(episodes)
    state.settle(patient=True)
    going_on = {row.id for follower in list(state.followers) for row in follower.unfinished()}
    rows = [row for id in wanted if (row := state.catalog.stored.get(id) or state.catalog.alarms.get(id))]
    rows = sorted(rows, key=lambda row: row.utc)[-_MOST_PARTS:]
    clips = yield state.store.later(partial(state.clips.read, [row.id for row in rows], whole=True))
    parts = []
    for row in (row for row in rows if row.id in clips):
        length = float(clips[row.id].times[-1])
        zero = row.utc - row.alarm.lead if row.alarm else row.utc + row.seconds - length
        first, last = max(since - zero, 0.0), min(until - zero, length)
        if first < last:
            parts.append({"episode": row.id, "utc": zero + first, "first": round(first, 3), "last": round(last, 3)})
    return {"parts": parts, "open": bool(wanted & going_on)}
