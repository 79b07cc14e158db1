"""A small row for every occurrence, whether or not its skeletons are kept, in an SQL table in memory."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from .records import EpisodeRecord, Totals

COLUMNS = ", ".join(EpisodeRecord.__struct_fields__)
UNTAUGHT = "NOT placed AND rejected = '[]' AND NOT normal"
_COUNTED = "NOT withdrawn AND (kind = 'episode' OR placed)"  # as EpisodeRecord.share has it
_PAGE = 200  # rows
_PUT = f"INSERT OR REPLACE INTO ledger VALUES ({', '.join('?' * len(EpisodeRecord.__struct_fields__))})"


class Ledger:
    """`totals` sums the rows by the cluster that they name, which may since have gone into another.

    `sizes` counts the rows of each kind, `naming` those that name each cluster, and `unacknowledged` the alarms
    that are so.
    """

    def __init__(self, rows: Iterable[tuple[Any, ...]] = ()) -> None:
        self._db = db = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
        db.execute(f"CREATE TABLE ledger (id INTEGER PRIMARY KEY, {COLUMNS.removeprefix('id, ')})")
        db.executemany(_PUT, rows)
        db.execute(f"CREATE INDEX untaught ON ledger (utc) WHERE {UNTAUGHT}")
        db.execute("CREATE INDEX times ON ledger (kind, utc, seconds)")
        [(self._longest,)] = db.execute("SELECT coalesce(max(seconds), 0) FROM ledger")
        sums = db.execute(
            f"SELECT cluster, sum(seconds * (alarm IS NULL)), count(*) FROM ledger WHERE {_COUNTED} GROUP BY cluster"
        )
        self.totals: dict[int | None, Totals] = defaultdict(Totals, {id: Totals(*total) for id, *total in sums})
        db.execute(f"CREATE INDEX ends ON ledger (cluster, utc + seconds) WHERE {_COUNTED}")
        self.sizes = Counter[str](dict(db.execute("SELECT kind, count(*) FROM ledger GROUP BY kind")))
        self.naming = Counter[int | None](dict(db.execute("SELECT cluster, count(*) FROM ledger GROUP BY cluster")))
        [(self.unacknowledged,)] = db.execute("SELECT count(alarm) FROM ledger WHERE acknowledged IS NULL")

    def get(self, id: int) -> EpisodeRecord | None:
        return next(self.select("id = ?", id), None)

    def select(self, where: str = "TRUE", *values: object) -> Iterator[EpisodeRecord]:
        """The ledger must not change until the last has been taken."""
        return map(EpisodeRecord.of_row, self._db.execute(f"SELECT * FROM ledger WHERE {where}", values))

    def ids(self, where: str, *values: object) -> Iterator[int]:
        return (id for (id,) in self._db.execute(f"SELECT id FROM ledger WHERE {where}", values))

    def pages(self, where: str, *values: object) -> Iterator[list[EpisodeRecord]]:
        """As `select`, by id, with little work for each page, which may be empty. The ledger may change between two."""
        [(first, last)] = self._db.execute("SELECT (SELECT min(id) FROM ledger), (SELECT max(id) FROM ledger)")
        while first is not None and first <= last:
            following = next(self.ids("id >= ? ORDER BY id LIMIT 1 OFFSET ?", first, _PAGE), last + 1)
            yield list(self.select(f"id BETWEEN ? AND ? AND {where}", first, min(following - 1, last), *values))
            first = following

    def during(self, since: float, until: float, kinds: Collection[str], columns: str) -> Iterator[tuple[Any, ...]]:
        """Some columns of the rows that overlap a span or touch it, and are not withdrawn, the oldest first."""
        where = f"kind IN ({', '.join('?' * len(kinds))}) AND utc BETWEEN ? AND ? AND utc + seconds >= ?"
        query = f"SELECT {columns} FROM ledger INDEXED BY times WHERE {where} AND NOT withdrawn ORDER BY utc, id"
        return self._db.execute(query, (*kinds, since - self._longest, until, since))

    def last_end(self, cluster: int) -> float | None:
        """The UTC at which the last row ends that counts for a cluster."""
        query = f"SELECT max(utc + seconds) FROM ledger WHERE cluster = ? AND {_COUNTED}"
        return self._db.execute(query, (cluster,)).fetchone()[0]

    def without_clips(self, clusters: Collection[int], most: int) -> list[EpisodeRecord]:
        """The latest rows that count for some clusters and have no skeletons."""
        where = f"cluster IN ({', '.join(map(str, clusters))}) AND {_COUNTED} AND NOT has_clip"
        return list(self.select(f"{where} ORDER BY id DESC LIMIT ?", most))

    def move_back(self, seconds: float, where: str, *values: object) -> list[int]:
        """Give some rows an earlier date. Returns their ids."""
        ids = list(self.ids(where, *values))
        self._db.execute(f"UPDATE ledger SET utc = utc - ? WHERE {where}", (seconds, *values))
        return ids

    def replace(self, old: EpisodeRecord | None, new: EpisodeRecord | None) -> None:
        """Add, change or delete one row."""
        if new:
            self._db.execute(_PUT, new.row())
            self._longest = max(self._longest, new.seconds)
        elif old:
            self._db.execute("DELETE FROM ledger WHERE id = ?", (old.id,))
        for row, sign in ((old, -1), (new, 1)):
            if row:
                self.sizes[row.kind] += sign
                self.naming[row.cluster] += sign
                self.unacknowledged += sign * (row.alarm is not None and row.acknowledged is None)
                seconds, count = row.share
                self.totals[row.cluster] = self.totals[row.cluster].plus(sign * seconds, sign * count)
