"""Zones, and the days that people live by in them. A client imports this, so it loads nothing heavy."""

import time
import warnings
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import tzlocal

from ...device.skeleton import InputError
from ..validation import unexpected

Moment = float | date | datetime  # a number is UTC seconds
DAY = 86_400
LONGEST_SPAN = 366  # days
_LATEST = 32_503_680_000  # the year 3000; a larger number is likely to be milliseconds


def zone_named(name: str | None) -> ZoneInfo:
    """The zone with an IANA name in any letter case. None means this machine's."""
    if name is None:
        return _local_zone()
    if isinstance(name, str):
        with suppress(LookupError, ValueError, OSError):
            return ZoneInfo(name)
        if known := _zone_names().get(name.strip().replace(" ", "_").lower()):
            return ZoneInfo(known)
    raise unexpected("zone", "an IANA name such as Europe/Berlin", name)


def seconds_of(moment: Moment | None, zone: ZoneInfo | None = None, end: bool = False) -> float | None:
    """UTC seconds. A date means its start, or its `end`. Dates and naive times are in `zone`, or else local."""
    if isinstance(moment, datetime):
        return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    if isinstance(moment, date):
        return datetime.combine(moment + timedelta(end), datetime.min.time(), zone).timestamp()
    return moment


def span_of(since: float | None, until: float | None, zone: ZoneInfo, now: float) -> tuple[float, float]:
    """Without `until` it ends now, and without `since` it begins with its last day. Without either it is today."""
    for field, value in (("since", since), ("until", until)):
        if value is not None and not 0 <= value <= _LATEST:
            raise unexpected(field, "seconds since 1970", value)
    if since is None:
        day = datetime.fromtimestamp(now if until is None else until - 0.001, zone).date()
        first, last = (datetime.combine(day + timedelta(n), datetime.min.time(), zone).timestamp() for n in (0, 1))
        return first, last if until is None else until
    if since > (last := now if until is None else until):
        raise InputError(f"since: expected a time before {'now' if until is None else 'until'}")
    if last - since > LONGEST_SPAN * DAY + 3600:
        raise InputError(f"since: a diary covers at most {LONGEST_SPAN} days, got {(last - since) / DAY:,.0f}")
    return since, last


def days_before(milliseconds: int, days: int, zone: ZoneInfo) -> int:
    """When the zone's clocks showed the same time, so many days earlier."""
    epoch = datetime.fromtimestamp(0, zone)  # Windows cannot convert a negative timestamp
    earlier = datetime.fromtimestamp(max(milliseconds, 0) / 1000, zone) - timedelta(days)
    return round(1000 * max(earlier, epoch).timestamp())


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}


def _local_zone() -> ZoneInfo:
    """Where the system has no name for it, as in many containers, any zone whose clocks agree with it all year."""
    now = int(time.time())
    offsets = {utc: timedelta(seconds=time.localtime(utc).tm_gmtoff) for utc in range(now, now - 366 * DAY, -DAY)}

    def agrees(zone: ZoneInfo) -> bool:
        return all(datetime.fromtimestamp(utc, zone).utcoffset() == offset for utc, offset in offsets.items())

    with suppress(LookupError, ValueError, OSError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if agrees(zone := ZoneInfo(tzlocal.get_localzone_name() or "UTC")):
            return zone
    names = sorted(_zone_names().values(), key=lambda name: (name != "UTC", not name.startswith("Etc/")))
    if found := next(filter(agrees, map(ZoneInfo, names)), None):
        return found
    raise InputError("zone: this machine's has no IANA name; give one such as Europe/Berlin")
