"""How a span differs from the same hours of earlier days."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from statistics import median, median_low
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

FEWEST_DAYS = 3
_MOST_DAYS = 0.8  # the share of the days on which a habit is seen
_NOTABLE = 60.0  # seconds, below which an activity without a name is not missed, and is no news
_MUCH, _MUCH_TIMES = 300.0, 1.5  # the least difference in seconds, and the least ratio
_MUCH_LATER = 3600.0


class Day(NamedTuple):
    """The seconds of each cluster, and under None those in view; and when each first lasted, as if that were today."""

    seconds: Mapping[int | None, float]
    began: Mapping[int, float]


def usual_seconds(earlier: list[Day], cluster: int | None) -> float | None:
    return round(median(day.seconds.get(cluster, 0.0) for day in earlier), 3) if earlier else None


def differences(
    today: Day, earlier: list[Day], names: Mapping[int, str], describe: Callable[[int], str], zone: ZoneInfo
) -> Iterator[dict[str, Any]]:
    """The largest activities first. A difference counts only if it is wider than all that the earlier days varied."""
    days = [today, *earlier]
    clusters = {cluster for day in days for cluster in day.seconds if cluster is not None}
    ranked = sorted(clusters, key=lambda id: (-max(day.seconds.get(id, 0.0) for day in days), id))
    for cluster in [None, *ranked] if earlier else []:
        amount = _amount(
            today.seconds.get(cluster, 0.0), [day.seconds.get(cluster, 0.0) for day in earlier], cluster in names
        )
        for kind, text in filter(None, [amount, None if cluster is None else _timing(today, earlier, cluster, zone)]):
            what = (
                "Time in view" if cluster is None else names.get(cluster) or f"Activity {cluster} ({describe(cluster)})"
            )
            yield {"kind": kind, "cluster": cluster, "text": f"{what}: {text}."}
        if not today.seconds.get(None):
            return  # with nobody there, that each activity is missing says no more


def duration(seconds: float) -> str:
    """Such as "40 s", "12 min" or "2 h 5 min"."""
    if round(seconds) < 60:
        return f"{max(round(seconds), seconds > 0):d} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join(f"{count} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count)


def _amount(seconds: float, before: list[float], named: bool) -> tuple[str, str] | None:
    usual, least = median(before), 0.0 if named else _NOTABLE
    if not seconds and usual > least and sum(map(bool, before)) >= _MOST_DAYS * len(before):
        return "missing", f"none, where {duration(usual)} is usual"
    if seconds > least and not any(before):
        return "new", f"{duration(seconds)}, and none in these hours of {len(before)} earlier days"
    wide = abs(seconds - usual) >= max(_MUCH, max(before) - min(before))
    outside = not min(before) <= seconds <= max(before)
    if wide and outside and max(seconds, usual) >= _MUCH_TIMES * min(seconds, usual):
        kind = "more" if seconds > usual else "less"
        return kind, f"{duration(seconds)}, much {kind} than the usual {duration(usual)}"
    return None


def _timing(today: Day, earlier: list[Day], cluster: int, zone: ZoneInfo) -> tuple[str, str] | None:
    began, before = today.began.get(cluster), [day.began[cluster] for day in earlier if cluster in day.began]
    if began is None or len(before) < _MOST_DAYS * len(earlier):
        return None
    usual = median_low(before)
    if min(before) <= began <= max(before) or abs(began - usual) < max(_MUCH_LATER, max(before) - min(before)):
        return None
    kind, (then, usually) = (
        "later" if began > usual else "earlier",
        (datetime.fromtimestamp(t, zone) for t in (began, usual)),
    )
    return kind, f"first at {then:%H:%M}, much {kind} than the usual {usually:%H:%M}"
