"""Times as people type them."""

import functools
import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import click

from ...device import InputError
from ...device.iso_time import iso_seconds
from ...models.diary.days import zone_named
from .common import Command

_UNITS = ("seconds", "minutes", "hours", "days", "weeks")  # any beginning of one will do
_ABBREVIATIONS = {"secs": "seconds", "mins": "minutes", "hr": "hours", "hrs": "hours"}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAY = "|".join(f"{name}|{name[:3]}" for name in _WEEKDAYS)
_AGO = re.compile(r"(\d+(?:[.,]\d+)?) ?([a-z]+)(?: ago)?")
_DAY = re.compile(rf"today|yesterday|(?:last )?(?:{_WEEKDAY})|\d{{4}}-\d\d-\d\d")
_DAY_AND_CLOCK = re.compile(rf"({_DAY.pattern})? ?(?:(\d\d?)(?::(\d\d))?(?::(\d\d))? ?([ap]m)?)?")
_LAST_YEAR = 3000  # Windows shows no later time


def is_day(text: str) -> bool:
    """Whether a text has the form of a whole day."""
    return bool(_DAY.fullmatch(_tidy(text)))


def moment(text: str, now: datetime, *, end: bool = False, since: str | None = None) -> float:
    """Seconds since 1970 of a time in the zone of `now`. A whole day means its start, or its `end`. Raises ValueError.

    A weekday or a time of day is the latest such. As an `end` it is the first such after `since`, or else today's.
    """
    words = _tidy(text)
    if words == "now":
        return now.timestamp()
    if (seconds := _ago(words)) is not None:
        return now.timestamp() - seconds
    if not (found := _DAY_AND_CLOCK.fullmatch(words)):
        return iso_seconds(words.upper(), now.tzinfo)
    named, hour, minute, second, half = found.groups()
    since = _tidy(since or "now")
    relative = since == "now" or _ago(since) is not None
    start = None if relative else datetime.fromtimestamp(moment(since, now), now.tzinfo)
    day = _day(named or "today", now.date(), start and start.date())
    if named and not hour:
        return datetime.combine(day + timedelta(end), time(), now.tzinfo).timestamp()
    if not (minute or half) or (half and not 1 <= int(hour) <= 12):
        raise ValueError(text)
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    clock = time(hours, int(minute or 0), int(second or 0))
    if not named and not end:
        day -= timedelta(datetime.combine(day, clock, now.tzinfo).timestamp() > now.timestamp())
    elif not named and start:
        day = min(start.date() + timedelta(clock < start.time()), max(day, start.date()))
    return datetime.combine(day, clock, now.tzinfo).timestamp()


def _tidy(text: str) -> str:
    return " ".join(text.lower().split())


def _ago(words: str) -> float | None:
    ago = _AGO.fullmatch(words)
    if ago and (units := [unit for unit in _UNITS if unit.startswith(_ABBREVIATIONS.get(ago[2], ago[2]))]):
        return timedelta(**{units[0]: float(ago[1].replace(",", "."))}).total_seconds()
    return None


def _day(named: str, today: date, after: date | None) -> date:
    if named[0].isdigit():
        return date.fromisoformat(named)
    if named in ("today", "yesterday"):
        return today - timedelta(named == "yesterday")
    weekday = [name[:3] for name in _WEEKDAYS].index(named.removeprefix("last ")[:3])
    if after and not named.startswith("last "):
        return after + timedelta((weekday - after.weekday()) % 7)
    latest = today - timedelta(named.startswith("last "))
    return latest - timedelta((latest.weekday() - weekday) % 7)


def read_span(since: str | None, until: str | None, zone: ZoneInfo | None) -> tuple[float | None, float | None]:
    """The two ends as seconds since 1970. Raises a UsageError."""
    now = datetime.now(zone)

    def read(text: str | None, **how: Any) -> float | None:
        if text is None:
            return None
        with suppress(ValueError, OverflowError, OSError):
            if datetime.fromtimestamp(found := moment(text, now, **how), zone).year < _LAST_YEAR:
                return found
        raise click.UsageError(f"expected a time such as 10m, 2h, 14:30, yesterday or 2025-03-14 9:00, got {text!r}.")

    first, last = read(since), read(until, end=True, since=since)
    if first is not None and last is not None and first > last:
        raise click.UsageError("--since is later than --until.")
    return first, last


class Zone(click.ParamType):
    name = "zone"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> ZoneInfo:
        try:
            return zone_named(value)
        except InputError:
            self.fail(f"expected a time zone such as Europe/Berlin or UTC, got {value!r}.")


zone = click.option("--zone", type=Zone(), help="Read and show times in this zone, such as Europe/Berlin.")


def span(command: Command) -> Command:
    """The options --since, --until and --zone. The first two reach the command as seconds since 1970."""

    @functools.wraps(command)
    def with_span(since: str | None, until: str | None, **values: Any) -> Any:
        first, last = read_span(since, until, values["zone"])
        return command(since=first, until=last, **values)

    examples = "Such as 10m, 2h, 14:30 (the latest such), yesterday, monday or 2025-03-14 9:00, in local time."
    likewise = "As --since. A day counts to its end, and a time of day is the first such after --since."
    since = click.option("--since", metavar="WHEN", help=examples)
    return since(click.option("--until", metavar="WHEN", help=likewise)(zone(with_span)))
