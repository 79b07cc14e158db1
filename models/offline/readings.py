"""Counting once, in a merge, the seconds of a file that two models have each read."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from ..catalog.catalog import Catalog
from ..catalog.records import ClusterRecord, EpisodeRecord, Totals
from ..online.streams import unread
from ..transaction import Transaction

Readings = dict[int, list[EpisodeRecord]]  # by their `reading`
_SLACK = 0.5  # seconds by which two models' episodes of one file may differ in all


def readings(catalog: Catalog) -> Readings:
    """The rows that came from files."""
    found: Readings = defaultdict(list)
    for row in catalog.ledger.select("recording IS NOT NULL"):
        found[row.reading or 0].append(row)
    return found


class Expired:
    """What a catalog carries of each file. It is taken out of the clusters for a merge, and put back once."""

    def __init__(self, catalog: Catalog, rows: Readings) -> None:
        self._records: dict[int, list[ClusterRecord]] = defaultdict(list)
        for record in catalog.records.values():
            for key in record.carried_from:
                self._records[key].append(record)
        self._rows = rows

    def put_back(self, catalog: Catalog, theirs: "Expired", ids: Mapping[Any, Any]) -> None:
        """With the rows that remain, a file then counts for as much as it did in whichever side had more of it."""
        remaining = readings(catalog)
        for key in self._records.keys() | theirs._records.keys():
            sides = sorted((self, theirs), key=lambda side: side._seconds(key))
            room = max(side._seconds(key) + _seconds(side._rows[key]) for side in sides) - _seconds(remaining[key])
            side = sides[0] if sides[0]._seconds(key) >= room - _SLACK else sides[1]
            for record in side._records[key]:
                part, own = min(max(room, 0) / (side._seconds(key) or 1), 1), record.carried_from[key]
                share = Totals(part * own.seconds, round(part * own.episodes))
                id = record.id if side is self else ids[record.id]
                catalog.put_cluster(catalog.records[id].carrying(share, record.carried_until, key))

    def _seconds(self, key: int) -> float:
        return sum(record.carried_from[key].seconds for record in self._records[key])


def without_files(record: ClusterRecord) -> ClusterRecord:
    carried = record.carried
    for seconds, episodes in record.carried_from.values():
        carried = carried.plus(-seconds, -episodes)
    return replace(record, carried=carried, carried_from={})


def drop_repeats(edit: Transaction, ours: Readings, theirs: Readings, ids: Mapping[int, int]) -> None:
    """After a source's rows have come in under these `ids`. Ours stay, unless a person has marked only theirs."""
    catalog = edit.catalog
    for key in ours.keys() & theirs.keys():
        our_uids, their_uids = ({row.uid for row in side[key]} for side in (ours, theirs))
        own = [row for row in ours[key] if row.uid not in their_uids and not row.withdrawn]
        read = sorted((row.start, row.start + row.seconds) for row in own if row.kind == "watch")
        marked = [row for row in own if _marked(row)]
        for row in filter(None, [catalog.episode(ids[each.id]) for each in theirs[key]]):
            rivals = [] if row.uid in our_uids or row.withdrawn else own if _marked(row) else marked
            if twin := next(filter(None, (catalog.episode(each.id) for each in rivals if _same(each, row))), None):
                _keep_one(edit, twin, row)
            elif not _marked(row) and any(
                first <= row.start + row.seconds and row.start <= last for first, last in read
            ):
                rest = unread(row, read)
                catalog.put(rest) if rest else catalog.drop(row.id)


def _seconds(rows: list[EpisodeRecord]) -> float:
    return sum(row.share.seconds for row in rows)


def _marked(row: EpisodeRecord) -> bool:
    return row.permanent or row.acknowledged is not None


def _same(one: EpisodeRecord, other: EpisodeRecord) -> bool:
    """Two models cut a recording at slightly different moments, so it is enough that they share most of each."""
    shared = min(one.start + one.seconds, other.start + other.seconds) - max(one.start, other.start)
    return (one.kind, one.body) == (other.kind, other.body) and 2 * shared >= max(one.seconds, other.seconds)


def _keep_one(edit: Transaction, own: EpisodeRecord, other: EpisodeRecord) -> None:
    """Both stay if people have taught different things with them."""
    lesser = min(other, own, key=lambda row: (row.permanent, _marked(row)))
    resolve = edit.catalog.resolve
    lessons = {
        (row.placed, resolve(row.cluster), frozenset(map(resolve, row.rejected)), row.normal) for row in (own, other)
    }
    if not lesser.permanent or len(lessons) == 1:
        edit.catalog.drop(lesser.id)
