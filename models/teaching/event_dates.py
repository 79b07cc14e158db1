"""When the events of the history took place. For a recording that is not when they were kept."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import NamedTuple

from ..catalog.ledger import Ledger
from ..catalog.records import EpisodeRecord
from ..storage.store import storable
from .selection import Kept
from .steps import IF_DUE, Steps

_SLACK = 1.0  # seconds by which an event's time may lie outside its watch


class Watch(NamedTuple):
    """A stretch of a sensor's clock, and the seconds that turn its times into dates."""

    first: float
    last: float
    offset: float


def watches_beside(
    ledger: Ledger, spans: Mapping[str, tuple[float, float]], unfinished: Iterable[EpisodeRecord]
) -> Steps[dict[str, list[Watch]]]:
    """By sensor, the watches in which its clock showed a span of its times. It may have done so in several runs."""
    found: dict[str, list[Watch]] = {sensor: [] for sensor in spans}
    for rows in chain(ledger.pages("kind = 'watch'"), [[row for row in unfinished if row.kind == "watch"]]):
        for row in rows:
            first, last = spans.get(row.sensor, (math.inf, -math.inf))
            if (first := max(row.start, first)) <= (last := min(row.start + row.seconds, last)) + _SLACK:
                found[row.sensor].append(Watch(first - _SLACK, last + _SLACK, row.utc - row.start))
        yield IF_DUE
    return found


def dates_of(
    history: list[Kept], watches: Mapping[str, list[Watch]], row_of: Callable[[int], EpisodeRecord | None]
) -> Steps[dict[int, float]]:
    """The UTC of each event that lies in one of the watches, by its number.

    Of several, its watch is the one that best agrees with when it was kept, or with the nearest episode of its run.
    """
    runs: dict[tuple[str, str], list[Kept]] = defaultdict(list)
    for event in history:
        if "time" in event and (sensor := storable(event["sensor"])) in watches:
            runs[event["instance"], sensor].append(event)
        yield IF_DUE
    dates = {}
    for (_, sensor), events in runs.items():
        for index, event in enumerate(events):
            time = event["time"]
            offsets = [watch.offset for watch in watches[sensor] if watch.first <= time <= watch.last]
            if len(offsets) > 1:
                hints = event["kept"] - time, *_nearest_offset(events, index, row_of)
                offsets.sort(key=lambda offset, hints=hints: min(abs(offset - hint) for hint in hints))
            if offsets:
                dates[event["number"]] = time + offsets[0]
            yield IF_DUE
    return dates


def _nearest_offset(events: list[Kept], index: int, row_of: Callable[[int], EpisodeRecord | None]) -> list[float]:
    """Of the first episode after an event that had begun by its time, or else of the last one before it."""
    before, after = events[max(index - 8, 0) : index + 1], events[index + 1 : index + 9]
    begun = [each for each in after if each.get("start", math.inf) <= events[index]["time"] <= each["time"]]
    rows = (row_of(each["id"]) for each in (*before[-1:], *begun, *reversed(before)) if "id" in each)
    return [row.utc - row.start] if (row := next(filter(None, rows), None)) else []
