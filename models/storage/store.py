"""A model's rows: those in its file, and the changes that wait for the thread that writes them."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from .database import Changes, Database, Key, Row, SaveError
from .migration import falls_of_format_1, from_format_1

STALLED = 15.0  # seconds after which a save that is still under way counts as failing
_READ_AT_A_TIME = 250  # rows
_ABSENT: Row = (object(),)


class Later:
    """A value that is worked out when it is first read or written, and so not in the thread that takes frames."""

    __slots__ = ("_state",)

    def __init__(self, make: Callable[..., Any], *arguments: Any) -> None:
        self._state: tuple[Callable[..., Any] | None, Any] = make, arguments

    def get(self) -> Any:
        make, value = self._state
        if make:
            self._state = None, (value := make(*value))
        return value


class Store:
    """Tables of rows by id. Changes wait in memory until `flush`, and for ever if the store is not writable."""

    def __init__(self, path: Path | None, write: bool) -> None:
        self.path = path
        self.writable = write and path is not None
        self._file = None if path is None else Database(path, self.writable)
        self._waiting: dict[tuple[str, Key], Row | None] = {}
        self._flushing: dict[tuple[str, Key], Row | None] = {}  # whole states of the model, one over the other
        self._writing: dict[tuple[str, Key], Row | None] = {}
        self._handing_over = threading.Lock()
        self._writer = ThreadPoolExecutor(1, "posewords-save")
        self._queued: Future[None] | None = None
        self._last = finished()  # of all that the writer was given
        self._began: float | None = None
        self._error: str | None = None

    @property
    def error(self) -> str | None:
        """Why changes are not reaching the disk."""
        if (began := self._began) is not None and monotonic() - began > STALLED:
            return f"{self.path}: could not save the model: the disk has taken over {STALLED:g} s"
        return self._error

    @property
    def busy(self) -> bool:
        """Whether reading now could mean waiting for the disk to take a save."""
        return not self._last.done()

    def put(self, table: str, key: Key, *values: object) -> None:
        self._waiting[table, key] = values

    def delete(self, table: str, *keys: Key) -> None:
        file, waiting = self._file, self._waiting
        with self._handing_over:  # a row that never reached the disk leaves nothing behind, or memory would grow
            for key in keys:
                place = table, key
                if file and (place in self._flushing or place in self._writing or not file.lacks(table, key)):
                    waiting[place] = None
                else:
                    waiting.pop(place, None)

    def get(self, table: str, key: Key) -> Row | None:
        """Any thread may ask. It may wait for a save that is under way."""
        return self.get_all(table, [key]).get(key)

    def get_all(self, table: str, keys: Sequence[Key]) -> dict[Key, Row]:
        """As `get`, for those of the keys that have a row, and quicker than one by one."""
        found: dict[Key, Row] = {}
        for some in (keys[first : first + _READ_AT_A_TIME] for first in range(0, len(keys), _READ_AT_A_TIME)):
            with self._handing_over:
                layers = self._writing, self._flushing, self._waiting  # the latest comes last
                changed = {
                    key: row for own in layers for key in some if (row := own.get((table, key), _ABSENT)) is not _ABSENT
                }
            found |= {key: _resolved(row) for key, row in changed.items() if row is not None}
            if self._file and (saved := [key for key in some if key not in changed]):
                rows = self._file.rows(table, f"WHERE id IN ({', '.join('?' * len(saved))})", *saved)
                found |= {row[0]: row[1:] for row in rows}
        return found

    def later(self, read: Callable[[], Any]) -> Future:
        """Read in another thread, so as not to wait for a save that is under way."""
        self._last = outcome = self._writer.submit(read)
        return outcome

    def load(self, *tables: str, **columns: str) -> dict[str, list[Row]]:
        """The saved rows of some tables, and some columns of others, all from one state of the file.

        An older format's are migrated in memory. They reach the file with the next save, in its one transaction.
        """
        if (file := self._file) is None:
            return {table: [] for table in (*tables, *columns)}
        file.select("BEGIN")
        try:
            found = {table: file.rows(table) for table in tables}
            found |= {table: file.select(f"SELECT {own} FROM {table} ORDER BY id") for table, own in columns.items()}
            [(version,)] = file.select("PRAGMA user_version")
            unusual = file.rows("history", "WHERE topic = 'unusual' ORDER BY id") if version == 1 else []
        finally:
            file.select("COMMIT")
        if version == 1:
            migrated = from_format_1(found["clusters"], found["episodes"], found["undo"])
            falls, next_id = falls_of_format_1(unusual, dict(found["settings"]))
            migrated["episodes"] += falls
            if falls:
                found["settings"].append(("next_episode", next_id))
                self.put("settings", "next_episode", next_id)
            found, file.outdated = found | migrated, tuple(migrated)
            self._waiting |= {(table, row[0]): row[1:] for table, rows in migrated.items() for row in rows}
        return found

    def flush(self) -> Future[None]:
        """Have the waiting changes written in one transaction."""
        if not self.writable:
            return finished()
        with self._handing_over:
            newer, self._waiting = self._waiting, {}
            if self._flushing:
                self._flushing |= newer
                for place in newer.keys() - self._needed(newer, self._writing).keys() if self._queued else ():
                    del self._flushing[place]
            else:
                self._flushing = newer
            self._queued = self._queued or self.later(self._write)
            return self._queued

    def compact(self) -> Future[None]:
        """After the saves so far, leave no trace in the file of what they deleted."""
        return self.later(self._file.compact) if self._file and self.writable else finished()

    def close(self) -> None:
        self._writer.shutdown()
        self.writable = False
        if self._file:
            self._file.close()

    def _needed(self, changes: Changes, writing: Changes) -> dict[tuple[str, Key], Row | None]:
        """Without the deletions of rows that the file neither has nor is `writing`."""
        assert self._file
        lacks = self._file.lacks
        return {
            place: row for place, row in changes.items() if row is not None or place in writing or not lacks(*place)
        }

    def _write(self) -> None:
        assert self._file
        with self._handing_over:
            self._writing, self._flushing, self._queued = self._flushing, {}, None
        self._writing = self._needed(self._writing, {})
        try:
            rows = {place: row and _resolved(row) for place, row in self._writing.items()}
            self._began = monotonic()
            if rows:
                self._file.write(rows)
        except Exception as error:
            self._error = str(error) if isinstance(error, SaveError) else f"{self.path}: could not save: {error!r}"
            with self._handing_over:
                self._flushing, self._writing = self._writing | self._flushing, {}
            raise SaveError(self._error) from None
        finally:
            self._began = None
        self._writing, self._error = {}, None


def finished() -> Future[None]:
    nothing: Future[None] = Future()
    nothing.set_result(None)
    return nothing


def storable(text: str) -> str:
    """A sensor's name may come from a file's, with bytes that are not text. The wire writes them alike."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _resolved(row: Row) -> Row:
    """SQLite would take a NumPy number for a blob."""
    values = (value.get() if isinstance(value, Later) else value for value in row)
    return tuple(value.item() if isinstance(value, np.generic) else value for value in values)
