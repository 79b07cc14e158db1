"""The diary of a span, as docs/protocol.md describes it.

It reads an hour at a time and yields None after each, so that a service lets frames through meanwhile.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from ...device.skeleton import InputError, brief
from ..occurrences import Kind, Occurrence
from .account import Account
from .days import DAY, days_before
from .spans import Span, inside, length, united, without
from .usual import FEWEST_DAYS, Day, differences, usual_seconds

MOST_STRETCHES = 200_000
DAYS_BACK = 7
_HOUR = 3_600_000  # milliseconds, as are all whole numbers of time here
_WATCHED = 0.8  # the share of the compared hours for which an earlier day must have been watched
_BRIEF_SILENCE = 60_000  # which is not worth leaving out of the compared hours
_AT_A_TIME = 1000  # entries that are written between two frames

Result = TypeVar("Result")
Paused = Generator[None, None, Result]
Hours = Mapping[str, list[Span]]  # by sensor


class Records(NamedTuple):
    """What a diary is written from. `read` takes since, until and kinds, as `occurrences` does."""

    read: Callable[[float, float, list[Kind] | None], list[Occurrence]]
    names: Mapping[int, str]
    describe: Callable[[int], str]


def write_diary(
    records: Records, since: float, until: float, zone: ZoneInfo, now: float, sensor: str | None = None,
    timeline: bool = True,
) -> Paused[dict[str, Any]]:  # fmt: skip
    first, last, account = round(since * 1000), round(until * 1000), Account(timeline)
    for start, end, found in _read(records, first, last):
        for name in found if sensor is None else found.keys() & {sensor}:
            account.add(name, found[name], start, end)
        if account.stretches > MOST_STRETCHES:
            raise InputError(f"timeline: it has over {MOST_STRETCHES:,} stretches; ask for less time, or for none")
        yield None
    sensors = _sensors(records, account, since, until, sensor)
    earlier, note = yield from _earlier_days(records, account, first, last, zone)
    spent, counts, names, activities = account.spent(), account.counts(), records.names, []
    for id in sorted(counts, key=lambda id: (-spent[id], id)):
        about = {"cluster": id, "name": names.get(id), "description": records.describe(id)}
        totals = {"seconds": spent[id] / 1000, "count": counts[id], "usual_seconds": usual_seconds(earlier, id)}
        activities.append(about | totals)
        yield None
    return {
        "since": since, "until": until, "zone": zone.key,
        "in_view": account.in_view / 1000, "unrecognised": (account.in_view - spent.total()) / 1000,
        "activities": activities,
        "people": (yield from _gathered(_people(account))),
        "timeline": sorted((yield from _gathered(_timeline(account))), key=lambda stretch: stretch["start"]),
        "alarms": (yield from _gathered(alarm_entry(each, names) for each in _oldest_first(account))),
        "empty": _listed({name: without(account.watched[name], account.occupied[name]) for name in sensors}),
        "silent": _listed({name: _silent(account, name, first, min(last, round(now * 1000))) for name in sensors}),
        "usual_days": len(earlier), "note": note,
        "differences": list(differences(_day(account, 0, zone), earlier, names, records.describe, zone)),
    }  # fmt: skip


def alarm_entry(found: Occurrence, names: Mapping[Any, str]) -> dict[str, Any]:
    alarm = found.alarm
    assert alarm
    return {
        "id": found.id, "kind": alarm.kind, "sensor": found.sensor, "body": found.body, "utc": found.utc,
        "seconds": round(found.seconds, 3), "open": found.open, "novelty": alarm.novelty,
        "description": alarm.description, "nearest": alarm.nearest, "name": names.get(alarm.nearest),
        "difference": alarm.difference, "position": alarm.position and list(alarm.position),
        "acknowledged": alarm.acknowledged, "normal": alarm.normal, "named": names.get(found.cluster),
        "has_clip": found.has_clip, "lead": round(alarm.lead, 3),
    }  # fmt: skip


def _read(records: Records, first: int, last: int) -> Iterator[tuple[int, int, dict[str, list[Occurrence]]]]:
    """Each hour, with each sensor's occurrences. It asks for a little more, since their times will be rounded."""
    for start in range(first, last, _HOUR):
        end, found = min(start + _HOUR, last), defaultdict(list)
        for each in records.read((start - 1) / 1000, (end + 1) / 1000, None):
            found[each.sensor].append(each)
        found.pop("", None)
        yield start, end, found


def _sensors(records: Records, account: Account, since: float, until: float, only: str | None) -> list[str]:
    """Those whose silence matters: they were watching in the span, or in the days before it."""
    seen = {name for name, _ in account.people} | account.watched.keys()
    if only is None:
        return sorted(seen | {each.sensor for each in records.read(since - DAYS_BACK * DAY, until, ["watch"])} - {""})
    if (
        not seen
        and (known := {each.sensor for each in records.read(-math.inf, math.inf, ["watch"])})
        and only not in known
    ):
        raise InputError(f"sensor: expected one of {', '.join(map(brief, sorted(known)[:10]))}, got {brief(only)}")
    return [only]


def _silent(account: Account, sensor: str, first: int, last: int) -> list[Span]:
    """The moment since a live sensor's latest frame is no silence. A fast replay may have gone on after `last`."""
    watched = account.watched[sensor]
    reached = watched[-1][1] if watched else first
    return without([(first, reached if sensor in account.watching else max(last, reached))], watched)


def _earlier_days(
    records: Records, today: Account, first: int, last: int, zone: ZoneInfo
) -> Paused[tuple[list[Day], str | None]]:
    """The hours in which each sensor was watching, on each day that had them too; or else none, and the reason."""
    hours = {sensor: united(spans, _BRIEF_SILENCE) for sensor, spans in today.watched.items() if spans}
    if last - first > 25 * _HOUR:
        return [], "Only a span of up to a day is compared with the usual."
    if not hours:
        return [], "No sensor was watching, so there is nothing to compare with the usual."
    days = []
    for back in range(1, DAYS_BACK + 1):
        then = {
            sensor: united((days_before(start, back, zone), days_before(end, back, zone)) for start, end in spans)
            for sensor, spans in hours.items()
        }
        account = yield from _account_of(records, then)
        watched = sum(length(united(spans, _BRIEF_SILENCE)) for spans in account.watched.values())
        if watched >= max(_WATCHED * sum(map(length, then.values())), 1):
            days.append(_day(account, back, zone))
    if len(days) < FEWEST_DAYS:
        seen = f"these hours were watched on {len(days)} of the {DAYS_BACK} days before, and it takes {FEWEST_DAYS}"
        return [], f"There are too few days to say what is usual: {seen}."
    return days, None


def _account_of(records: Records, hours: Hours) -> Paused[Account]:
    account = Account()
    for first, last in united((span for spans in hours.values() for span in spans), _HOUR):
        for start, end, found in _read(records, first, last):
            for sensor in found.keys() & hours.keys():
                for span in inside(hours[sensor], start, end):
                    account.add(sensor, found[sensor], *span)
            yield None
    return account


def _day(account: Account, back: int, zone: ZoneInfo) -> Day:
    seconds = {id: time / 1000 for id, time in [*account.spent().items(), (None, account.in_view)]}
    return Day(seconds, {id: days_before(time, -back, zone) / 1000 for id, time in account.began.items()})


def _people(account: Account) -> Iterator[dict[str, Any]]:
    for (sensor, body), person in sorted(account.people.items(), key=lambda item: -item[1].in_view):
        activities = [
            {"cluster": id, "seconds": person.spent[id] / 1000, "count": person.counts[id]}
            for id in sorted(person.counts, key=lambda id: (-person.spent[id], id))
        ]
        yield {"sensor": sensor, "body": body, "seconds": person.in_view / 1000, "activities": activities}


def _timeline(account: Account) -> Iterator[dict[str, Any]]:
    for (sensor, body), person in account.people.items():
        for start, end, cluster, ids in person.timeline:
            when = {"start": start / 1000, "end": end / 1000}
            yield {"sensor": sensor, "body": body, "cluster": cluster, **when, "episodes": list(ids)}


def _oldest_first(account: Account) -> list[Occurrence]:
    return sorted(account.alarms.values(), key=lambda each: (each.utc, each.id))


def _listed(hours: Hours) -> list[dict[str, Any]]:
    spans = sorted((start, end, sensor) for sensor, own in hours.items() for start, end in own)
    return [{"sensor": sensor, "start": start / 1000, "end": end / 1000} for start, end, sensor in spans]


def _gathered(entries: Iterator[dict[str, Any]]) -> Paused[list[dict[str, Any]]]:
    found = []
    for entry in entries:
        found.append(entry)
        if len(found) % _AT_A_TIME == 0:
            yield None
    return found
