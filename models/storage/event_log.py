"""The latest events that a service published: an index of fixed size in memory, and rows in the store."""

import json
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..events import Event
from .database import Row
from .store import Later, Store, storable

MAX_HISTORY = 10_000
COLUMNS = "id, utc, topic, instance, seq, sensor, episode"
_INDEX = np.dtype([(name, "f8" if name == "utc" else "i8") for name in COLUMNS.split(", ")])  # texts as their hashes

Mask = NDArray[np.bool_]


class EventLog:
    """Only `read` is for other threads."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._index = np.zeros(MAX_HISTORY, _INDEX)  # a ring, in which id 0 marks a free place
        self._next = 0

    def restore(self, rows: list[Row]) -> None:
        for row in rows:
            self._note(*row)

    def add(self, id: int, utc: float, event: Event, seq: int, instance: str) -> None:
        sensor, episode = storable(getattr(event, "sensor", "")), getattr(event, "id", 0)
        self._note(id, utc, event.topic, instance, seq, sensor, episode)
        self._store.put("history", id, utc, event.topic, instance, seq, sensor, episode, Later(_encoded, event))

    def between(self, since: float | None, until: float | None) -> Mask:
        utc = self._index["utc"]
        return (utc >= (-np.inf if since is None else since)) & (utc <= (np.inf if until is None else until))

    def having(self, column: str, values: Collection[str | int]) -> Mask:
        return np.isin(self._index[column], [hash(value) if isinstance(value, str) else value for value in values])

    def after(self, instance: str, published: Mapping[str, int]) -> Mask | None:
        """What followed each topic's `seq` in one run, and all of later runs. None if nothing of that run is kept."""
        index = self._index
        own = (index["instance"] == hash(instance)) & (index["id"] > 0)
        if not own.any():
            return None
        later = index["id"] >= index["id"][own].min()
        for topic, seq in published.items():
            later &= ~(own & (index["topic"] == hash(topic)) & (index["seq"] <= seq))
        return later

    def ids(self, chosen: Mask, after: int, most: int) -> list[int]:
        """The oldest first."""
        ids = self._index["id"]
        return np.sort(ids[chosen & (ids > after)])[:most].tolist()

    def read(self, ids: list[int]) -> list[dict[str, Any]]:
        """Each as its keys on the wire, with its `topic`, and the `number` and UTC at which it was `kept`."""
        return [
            json.loads(row[-1]) | {"number": id, "kept": row[0], "topic": row[1], "instance": row[2], "seq": row[3]}
            for id in ids if (row := self._store.get("history", id))
        ]  # fmt: skip

    def remove(self, chosen: Mask, most: int | None = None) -> int:
        places = np.flatnonzero(chosen & (self._index["id"] > 0))[:most]
        for id in self._index["id"][places].tolist():
            self._store.delete("history", id)
        self._index[places] = 0
        return len(places)

    def _note(self, id: int, utc: float, topic: str, instance: str, seq: int, sensor: str, episode: int) -> None:
        if oldest := int(self._index["id"][self._next]):
            self._store.delete("history", oldest)
        self._index[self._next] = id, utc, hash(topic), hash(instance), seq, hash(sensor), episode
        self._next = (self._next + 1) % len(self._index)


def _encoded(event: Event) -> str:
    fields = {name: getattr(event, name) for name in event.__dataclass_fields__ if name != "topic"}
    return json.dumps(fields, default=lambda number: number.item())  # NumPy's own
