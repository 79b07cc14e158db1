"""A small row for every episode, whether or not its skeletons are kept, in an SQL table in memory."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from .records import EpisodeRecord, Totals

COLUMNS = ", ".join(EpisodeRecord.__struct_fields__)
UNTAUGHT = "NOT placed AND rejected = '[]'"
_PUT = f"INSERT OR REPLACE INTO ledger VALUES ({', '.join('?' * len(EpisodeRecord.__struct_fields__))})"


class Ledger:
    """`totals` sums the rows by the cluster that they name, which may since have gone into another."""

    def __init__(self, rows: Iterable[tuple[Any, ...]] = ()) -> None:
        self._db = db = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
        db.execute(f"CREATE TABLE ledger (id INTEGER PRIMARY KEY, {COLUMNS.removeprefix('id, ')})")
        db.executemany(_PUT, rows)
        db.execute(f"CREATE INDEX untaught ON ledger (utc) WHERE {UNTAUGHT}")
        sums = db.execute("SELECT cluster, sum(seconds), count(*) FROM ledger WHERE NOT withdrawn GROUP BY cluster")
        self.totals: dict[int | None, Totals] = defaultdict(Totals, {id: Totals(*total) for id, *total in sums})
        [(self.size,)] = db.execute("SELECT count(*) FROM ledger")

    def get(self, id: int) -> EpisodeRecord | None:
        return next(self.select("id = ?", id), None)

    def select(self, where: str = "TRUE", *values: object) -> Iterator[EpisodeRecord]:
        """The ledger must not change until the last has been taken."""
        return map(EpisodeRecord.of_row, self._db.execute(f"SELECT * FROM ledger WHERE {where}", values))

    def ids(self, where: str, *values: object) -> Iterator[int]:
        return (id for (id,) in self._db.execute(f"SELECT id FROM ledger WHERE {where}", values))

    def ends(self) -> list[tuple[int | None, float]]:
        """Each cluster that rows name, with the UTC at which the last of them ends."""
        return self._db.execute("SELECT cluster, max(utc + seconds) FROM ledger GROUP BY cluster").fetchall()

    def replace(self, old: EpisodeRecord | None, new: EpisodeRecord | None) -> None:
        """Add, change or delete one row."""
        if new:
            self._db.execute(_PUT, new.row())
        elif old:
            self._db.execute("DELETE FROM ledger WHERE id = ?", (old.id,))
        self.size += (new is not None) - (old is not None)
        for episode, sign in ((old, -1), (new, 1)):
            if episode and not episode.withdrawn:
                self.totals[episode.cluster] = self.totals[episode.cluster].plus(sign * episode.seconds, sign)
