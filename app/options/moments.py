"""Times as people type them."""

import re
from datetime import date, datetime, time, timedelta
from typing import Any

import click

from .common import Command

_UNITS = ("seconds", "minutes", "hours", "days", "weeks")  # any beginning of one will do
_ABBREVIATIONS = {"secs": "seconds", "mins": "minutes", "hr": "hours", "hrs": "hours"}
_AGO = re.compile(r"(\d+(?:[.,]\d+)?) ?([a-z]+)(?: ago)?")
_DAY_AND_CLOCK = re.compile(r"(today|yesterday|\d{4}-\d\d-\d\d)? ?(?:(\d\d?)(?::(\d\d))?(?::(\d\d))? ?([ap]m)?)?")
_NAMES_A_DAY = re.compile(r"yesterday|\d{4}-?\d\d-?\d\d")
_SINCE = "posewords.since"  # where the context holds that option's text


def moment(text: str, now: datetime, *, end: bool = False, since: str | None = None) -> float:
    """Seconds since 1970 of a local time. A whole day means its start, or its `end`. Raises ValueError.

    A time of day is today's, or else the first such after `since`, if that names a day.
    """
    words = " ".join(text.lower().split())
    if words == "now":
        return now.timestamp()
    ago = _AGO.fullmatch(words)
    if ago and (units := [unit for unit in _UNITS if unit.startswith(_ABBREVIATIONS.get(ago[2], ago[2]))]):
        return now.timestamp() - timedelta(**{units[0]: float(ago[1].replace(",", "."))}).total_seconds()
    if not (found := _DAY_AND_CLOCK.fullmatch(words)):
        return datetime.fromisoformat(words.upper()).timestamp()
    named, hour, minute, second, half = found.groups()
    days = {None: now.date(), "today": now.date(), "yesterday": now.date() - timedelta(1)}
    day = days.get(named) or date.fromisoformat(named)
    if named and not hour:
        return datetime.combine(day + timedelta(end), time()).timestamp()
    if not (minute or half) or (half and not 1 <= int(hour) <= 12):
        raise ValueError(text)
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    clock = time(hours, int(minute or 0), int(second or 0))
    if since and not named and _NAMES_A_DAY.match(since.strip().lower()):
        start = datetime.fromtimestamp(moment(since, now))
        day = start.date() + timedelta(clock < start.time())
    return datetime.combine(day, clock).timestamp()


class Moment(click.ParamType):
    name = "when"

    def __init__(self, end: bool = False) -> None:
        self.end = end

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        shared = ctx.meta if ctx else {}
        if not self.end:
            shared[_SINCE] = value
        try:
            return moment(value, datetime.now(), end=self.end, since=shared.get(_SINCE) if self.end else None)
        except (ValueError, OverflowError, OSError):
            self.fail(f"expected a time such as 10m, 2h, 14:30, yesterday or 2025-03-14 9:00, got {value!r}.")


def span(command: Command) -> Command:
    """The options --since and --until. The first is read first, wherever it stands."""
    examples = "Such as 10m, 2h, 14:30, yesterday or 2025-03-14 9:00, in local time."
    likewise = "As --since. A day counts to its end, and a time of day is on the day of --since."
    since = click.option("--since", type=Moment(), is_eager=True, help=examples)
    return since(click.option("--until", type=Moment(end=True), help=likewise)(command))
