"""Times and lengths of time in words. A zone of None is the local one."""

import math
from bisect import bisect_right
from datetime import datetime, time, timedelta, timezone, tzinfo

_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200)  # seconds


def local(utc: float, zone: tzinfo | None) -> datetime:
    """To the second, and with its offset."""
    return datetime.fromtimestamp(round(utc), timezone.utc).astimezone(zone)


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest:02} s" if minutes < 60 else f"{minutes // 60:,} h {minutes % 60:02} min"


def midnights(since: float, until: float, zone: tzinfo | None) -> list[float]:
    """The beginning of each day from the first of a span to the one after it. A day may have 23 or 25 hours."""
    first, last = (datetime.fromtimestamp(each, zone).date() for each in (since, max(since, until - 1e-3)))
    days = (first + timedelta(number) for number in range((last - first).days + 2))
    return [datetime.combine(day, time(), zone).timestamp() for day in days]


def _offset(utc: float, zone: tzinfo | None) -> float:
    return (local(utc, zone).utcoffset() or timedelta()).total_seconds()


class Span:
    """A span of time, which says each moment within it as briefly as leaves no doubt."""

    def __init__(self, since: float, until: float, zone: tzinfo | None) -> None:
        self.since, self.until, self.zone = since, until, zone
        self.days = midnights(since, until, zone)
        self._clocks_change = len({_offset(each, zone) for each in self.days}) > 1

    def at(self, utc: float) -> str:
        """Such as 14:30:05, with the date if there are several, and the zone if the clocks change."""
        dated = self.days[2:] or not self.days[0] <= utc <= self.days[1]
        hour = "24" if not dated and round(utc) == self.days[1] else "%H"
        return local(utc, self.zone).strftime("%m-%d " * bool(dated) + f"{hour}:%M:%S" + " %Z" * self._clocks_change)

    def between(self, start: float, end: float) -> str:
        return f"{self.at(start)} to {self.at(end)}"

    def steps(self, most: int) -> list[float]:
        """Round times that part it in about `most` steps or fewer, from one at or before its start to one past it."""
        step = next((step for step in _STEPS if step * most >= self.until - self.since), None)
        if step is None:
            return [*self.days[: -1 : math.ceil(len(self.days[1:]) / most)], self.days[-1]]
        fine = min(step, 1800)  # clocks change by a multiple of this
        first = self.days[0] + (self.since - self.days[0]) // fine * fine
        margin = 2 * step // fine
        times = (first + fine * n for n in range(-margin, math.ceil((self.until - first) / fine) + margin + 1))
        found = [utc for utc in times if (utc + _offset(utc, self.zone)) % step == 0]
        return found[bisect_right(found, self.since) - 1 : bisect_right(found, self.until) + 1]

    def __str__(self) -> str:
        first, last = local(self.since, self.zone), local(self.until, self.zone)
        zones = " to ".join(dict.fromkeys([f"{first:%Z}", f"{last:%Z}"]))
        if (self.since, self.until) == (self.days[0], self.days[-1]):
            days = (f"{local(each, self.zone):%A %Y-%m-%d}" for each in (self.days[0], self.days[-2]))
            return f"{' to '.join(dict.fromkeys(days))} ({zones})"
        day = "" if last.date() == first.date() else f"{last:%A %Y-%m-%d} "
        return f"{first:%A %Y-%m-%d %H:%M:%S} to {day}{last:%H:%M:%S} ({zones})"
