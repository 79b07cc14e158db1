"""The latest events that a service published. An SQL table in memory finds them, and the store holds their fields."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from .database import Row
from .store import Later, Store, storable

MAX_HISTORY = 10_000  # routine events
MAX_OF_A_KIND = 2_000  # events of each kind of alarm, and as many of each kind of `unusual`
_COLUMNS = "id, utc, topic, instance, seq, sensor, episode"
LOADED = f"{_COLUMNS}, iif(topic IN ('anomaly', 'unusual'), topic || ifnull(json_extract(fields, '$.kind'), ''), '')"
_ADD = "INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
_DURING = "utc BETWEEN coalesce(:since, utc) AND coalesce(:until, utc)"
_ENVELOPE = "number", "kept", "topic", "instance", "seq"


class EventLog:
    """Only `read` is for other threads, such as the one in which `later` runs a function."""

    def __init__(self, store: Store, rows: list[Row], new_id: Callable[[], int]) -> None:
        self._store, self._new_id, self.later = store, new_id, store.later
        self._db = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
        self._db.execute(f"CREATE TABLE history (id INTEGER PRIMARY KEY, {_COLUMNS.removeprefix('id, ')}, quota)")
        self._db.execute("CREATE INDEX quotas ON history (quota)")
        self._db.executemany(_ADD, rows)
        self._sizes = Counter(row[-1] for row in rows)

    def add(self, event: Mapping[str, Any]) -> None:
        """Take an event as `read` gives it. It gets the next number, and can crowd out only events of its sort."""
        sensor, fields = storable(event.get("sensor", "")), _fields(event)
        row = self._new_id(), *(event[key] for key in _ENVELOPE[1:]), sensor, event.get("id", 0)
        quota = event["topic"] + event.get("kind", "") if event["topic"] in ("anomaly", "unusual") else ""
        self._db.execute(_ADD, (*row, quota))
        self._store.put("history", *row, Later(_encoded, fields))
        self._sizes[quota] += 1
        if self._sizes[quota] > (MAX_OF_A_KIND if quota else MAX_HISTORY):
            self.remove(self._ids("quota = :quota", 1, quota=quota))

    def find(
        self, topics: Collection[str] | None = None, since: float | None = None, until: float | None = None,
        after: int = 0, most: int = -1, instance: str | None = None, heard: Mapping[str, int] | None = None,
    ) -> list[int]:  # fmt: skip
        """The oldest first. With `instance`, only what followed each topic's `heard` seq in that run, and later runs.

        If nothing of that run is kept, the latest run stands for what was missed.
        """
        where = f"id > :after AND {_DURING} AND (:topics IS NULL OR topic IN (SELECT value FROM json_each(:topics)))"
        if instance is not None:
            latest = "SELECT instance FROM history ORDER BY id DESC LIMIT 1"
            first = "(SELECT min(id) FROM history WHERE instance = ({}))"
            where += f" AND id >= coalesce({first.format(':instance')}, {first.format(latest)})"
            where += " AND (instance != :instance OR seq > coalesce(json_extract(:heard, '$.' || topic), 0))"
        texts = {"topics": None if topics is None else json.dumps(list(topics)), "heard": json.dumps(heard or {})}
        return self._ids(where, most, after=after, since=since, until=until, instance=instance, **texts)

    def unended(self) -> list[dict[str, Any]]:
        """The `started` events of the episodes and alarms that have no `ended` event."""
        latest = "SELECT max(id) FROM history WHERE topic IN ('episode', 'anomaly') GROUP BY episode"
        lone = self._ids(f"id IN ({latest} HAVING count(*) % 2)")
        return [event for event in self.read(lone) if event["state"] == "started"]

    def read(self, ids: list[int]) -> list[dict[str, Any]]:
        """Each as its keys on the wire, with its `topic`, and the `number` and UTC at which it was `kept`."""
        rows = ((id, self._store.get("history", id)) for id in ids)
        return [json.loads(row[-1]) | dict(zip(_ENVELOPE, (id, *row), strict=False)) for id, row in rows if row]

    def unname(self, events: Iterable[Mapping[str, Any]]) -> None:
        """Take the activity's name out of events that `read` gave."""
        for event in events:
            if row := self._db.execute(f"SELECT {_COLUMNS} FROM history WHERE id = ?", (event["number"],)).fetchone():
                self._store.put("history", *row, Later(_encoded, _fields(event) | {"name": None}))

    def expire(self, before: float, most: int | None = None, younger: int | None = None) -> int:
        """It spares the numbers from `younger` on, and returns how many events went."""
        where = "utc < :before AND (:younger IS NULL OR id < :younger)"
        return self.remove(self._ids(where, most or -1, before=before, younger=younger))

    def remove(self, ids: list[int]) -> int:
        """Returns how many of them were still there."""
        before = self._sizes.total()
        for id in ids:
            self._sizes.subtract(
                quota for (quota,) in self._db.execute("SELECT quota FROM history WHERE id = ?", (id,))
            )
            self._db.execute("DELETE FROM history WHERE id = ?", (id,))
            self._store.delete("history", id)
        return before - self._sizes.total()

    def _ids(self, where: str, most: int = -1, **values: object) -> list[int]:
        query = f"SELECT id FROM history WHERE {where} ORDER BY id LIMIT :most"
        return [id for (id,) in self._db.execute(query, values | {"most": most})]


def _fields(event: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in event.items() if key not in _ENVELOPE}


def _encoded(fields: Mapping[str, Any]) -> str:
    return json.dumps(fields, default=lambda number: number.item())  # NumPy's own
