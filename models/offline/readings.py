"""Counting once, in a merge, the seconds of a file that two models have each read."""

from collections import defaultdict
from collections.abc import Mapping

from ...device.dating import SET_BACK
from ..catalog.catalog import Catalog
from ..catalog.records import EpisodeRecord
from ..online.streams import unread
from ..transaction import Transaction

Readings = dict[tuple[int, str], list[EpisodeRecord]]  # by recording and sensor


def readings(catalog: Catalog) -> Readings:
    """The rows that came from files. An episode does not say so, but its watch does."""
    found: Readings = defaultdict(list)
    for row in catalog.ledger.select("recording IS NOT NULL"):
        found[row.recording or 0, row.sensor].append(row)
    for rows in found.values():
        episodes = {}
        for watch in [row for row in rows if row.kind == "watch"]:
            span = watch.utc - SET_BACK, watch.utc + watch.seconds + SET_BACK
            where = "kind = 'episode' AND utc BETWEEN ? AND ? AND sensor = ? AND abs(utc - start - ?) < 0.01"
            selected = catalog.ledger.select(where, *span, watch.sensor, watch.utc - watch.start)
            episodes |= {row.id: row for row in selected if row.recording is None}
        rows += episodes.values()
    return found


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
                _keep_one(edit, twin, row, key[0])
            elif not _marked(row) and any(
                first <= row.start + row.seconds and row.start <= last for first, last in read
            ):
                rest = unread(row, read)
                catalog.put(rest) if rest else catalog.drop(row.id)


def _marked(row: EpisodeRecord) -> bool:
    return row.permanent or row.acknowledged is not None


def _same(one: EpisodeRecord, other: EpisodeRecord) -> bool:
    """Two models cut a recording at slightly different moments, so it is enough that they share most of each."""
    shared = min(one.start + one.seconds, other.start + other.seconds) - max(one.start, other.start)
    return (one.kind, one.body) == (other.kind, other.body) and 2 * shared >= max(one.seconds, other.seconds)


def _keep_one(edit: Transaction, own: EpisodeRecord, other: EpisodeRecord, recording: int) -> None:
    """Both stay if people have taught different things with them."""
    lesser, kept = sorted((other, own), key=lambda row: (row.permanent, _marked(row)))
    resolve = edit.catalog.resolve
    lessons = {
        (row.placed, resolve(row.cluster), frozenset(map(resolve, row.rejected)), row.normal) for row in (own, other)
    }
    if not lesser.permanent or len(lessons) == 1:
        edit.catalog.drop(lesser.id)
        edit.mark(kept.id, recording=recording)  # since its watch may be gone, for a later merge
