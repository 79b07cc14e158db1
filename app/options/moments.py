"""Times as people type them."""

import re
from datetime import date, datetime, time, timedelta
from typing import Any

import click

_UNITS = ("seconds", "minutes", "hours", "days", "weeks")  # any beginning of one will do
_ABBREVIATIONS = {"secs": "seconds", "mins": "minutes", "hr": "hours", "hrs": "hours"}
_AGO = re.compile(r"(\d+(?:[.,]\d+)?) ?([a-z]+)(?: ago)?")
_DAY_AND_CLOCK = re.compile(r"(today|yesterday|\d{4}-\d\d-\d\d)? ?(?:(\d\d?)(?::(\d\d))?(?::(\d\d))? ?([ap]m)?)?")


def moment(text: str, now: datetime, *, end: bool = False) -> float:
    """Seconds since 1970 of a local time. A whole day means its start, or its `end`. Raises ValueError."""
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
    return datetime.combine(day, time(hours, int(minute or 0), int(second or 0))).timestamp()


class Moment(click.ParamType):
    name = "when"

    def __init__(self, end: bool = False) -> None:
        self.end = end

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return moment(value, datetime.now(), end=self.end)
        except (ValueError, OverflowError, OSError):
            self.fail(f"expected a time such as 10m, 2h, 14:30, yesterday or 2025-03-14 9:00, got {value!r}.")
