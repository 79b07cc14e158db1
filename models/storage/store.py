"""The model file: one SQLite database, with one writer at a time. docs/model-file.md describes its tables.

The journal is SQLite's default rather than a write-ahead log, so that a copy of the one file is a copy of the model.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ...device.skeleton import InputError

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"PsWd")
_TABLES = {
    "settings": "id TEXT PRIMARY KEY, value",
    "clusters": "id INTEGER PRIMARY KEY, name TEXT, seconds REAL, episodes INTEGER, last_seen REAL, pinned INTEGER",
    "episodes": "id INTEGER PRIMARY KEY, cluster INTEGER, sensor TEXT, body TEXT, utc REAL, start REAL, seconds REAL, "
    "moving INTEGER, placed INTEGER, rejected TEXT",
    "skeletons": "id INTEGER PRIMARY KEY, frames BLOB",
    "descriptors": "id INTEGER PRIMARY KEY, descriptors BLOB, masses BLOB",
    "summaries": "id INTEGER PRIMARY KEY, summary BLOB",
    "lessons": "id INTEGER PRIMARY KEY, key TEXT, clusters TEXT, arrays BLOB",
    "undo": "id INTEGER PRIMARY KEY, step TEXT",
}

Key = int | str
Row = tuple[Any, ...]
_ABSENT: Row = (object(),)


class SaveError(InputError):
    """The changes are still in memory, and go with the next save."""

    code = "not_saved"


class Store:
    """Tables of rows by id. Changes wait in memory until `flush`, and for ever if the store is not writable.

    A value may be a function, which is called only when the value is read or written, and so in another thread.
    """

    def __init__(self, path: Path | None, write: bool) -> None:
        self.path = path
        self.writable = write and path is not None
        self.error: str | None = None
        self._waiting: dict[tuple[str, Key], Row | None] = {}
        self._flushing: dict[tuple[str, Key], Row | None] = {}
        self._connection: sqlite3.Connection | None = None
        self._busy = threading.Lock()
        self._handing_over = threading.Lock()
        with ExitStack() as stack, self._explained():
            self._writer = stack.enter_context(ThreadPoolExecutor(1, "posewords-save"))
            if path is not None:
                self._open(path, stack)
            self._resources = stack.pop_all()

    def put(self, table: str, key: Key, *values: object) -> None:
        self._waiting[table, key] = values

    def delete(self, table: str, key: Key) -> None:
        if self._connection is None:
            self._waiting.pop((table, key), None)
        else:
            self._waiting[table, key] = None

    def get(self, table: str, key: Key) -> Row | None:
        """Any thread may ask."""
        with self._handing_over:
            row = self._waiting.get((table, key), self._flushing.get((table, key), _ABSENT))
        if row is not _ABSENT:
            return row and _resolved(row)
        rows = self._select(f"SELECT * FROM {table} WHERE id = ?", key)
        return rows[0][1:] if rows else None

    def ids(self, table: str) -> list[Any]:
        """Of the saved rows."""
        return [id for (id,) in self._select(f"SELECT id FROM {table} ORDER BY id")]

    def later(self, read: Callable[[], Any]) -> Future:
        """Read in another thread, so as not to wait for a save that is under way."""
        return self._writer.submit(read)

    def load(self, *tables: str) -> list[list[Row]]:
        """Every saved row of some tables, from one state of the file."""
        self._select("BEGIN")
        try:
            return [self._select(f"SELECT * FROM {table} ORDER BY id") for table in tables]
        finally:
            self._select("COMMIT")

    def flush(self) -> Future[None]:
        """Have the waiting changes written in one transaction."""
        if not self.writable:
            nothing: Future[None] = Future()
            nothing.set_result(None)
            return nothing
        with self._handing_over:
            self._flushing |= self._waiting
            self._waiting = {}
        return self._writer.submit(self._write)

    def close(self) -> None:
        self._writer.shutdown()
        self.writable = False
        self._resources.close()

    def _open(self, path: Path, stack: ExitStack) -> None:
        if path.is_dir() or not (path.parent.is_dir() if self.writable else path.exists()):
            raise InputError(f"{path}: " + ("expected a model file, got a folder" if path.is_dir() else "no such "
                             + ("folder" if self.writable else "model file")))  # fmt: skip
        path = path.resolve()
        if self.writable:
            self._lock(path, stack)
        # A reader opens the file for writing too where it may, because that is how SQLite mends it after a crash.
        uri = f"{path.as_uri()}?mode={'rwc' if self.writable else 'rw'}"
        db = self._connection = sqlite3.connect(
            uri, uri=True, timeout=10, check_same_thread=False, isolation_level=None
        )
        stack.callback(db.close)
        [(kind,)], [(version,)] = db.execute("PRAGMA application_id"), db.execute("PRAGMA user_version")
        if self.writable and not kind and not db.execute("SELECT 1 FROM sqlite_master").fetchall():
            tables = "".join(f"CREATE TABLE {name} ({columns});" for name, columns in _TABLES.items())
            stamps = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
            db.executescript(f"BEGIN; {tables} {stamps} COMMIT;")
        elif kind != _APPLICATION_ID:
            raise InputError(f"{self.path}: not a posewords model")
        elif version > FORMAT_VERSION:
            raise InputError(f"{self.path}: model format {version} is newer than {FORMAT_VERSION}; upgrade posewords")
        db.execute("PRAGMA secure_delete = ON" if self.writable else "PRAGMA query_only = ON")

    def _lock(self, path: Path, stack: ExitStack) -> None:
        from filelock import FileLock, Timeout  # only writers pay for the import

        try:
            stack.enter_context(FileLock(f"{path}.lock", timeout=0, thread_local=False))
        except Timeout:
            message = "another process is writing to this model; if it is a service, send changes through it"
            raise InputError(f"{self.path}: {message}") from None

    def _select(self, query: str, *values: object) -> list[Row]:
        with self._busy, self._explained():
            return self._connection.execute(query, values).fetchall() if self._connection else []

    def _write(self) -> None:
        db = self._connection
        assert db is not None
        with self._handing_over:
            changes = dict(self._flushing)
        rows = {place: row and _resolved(row) for place, row in changes.items()}
        try:
            with self._busy, db:
                db.execute("BEGIN")
                for (table, key), row in rows.items():
                    if row is None:
                        db.execute(f"DELETE FROM {table} WHERE id = ?", (key,))
                    else:
                        db.execute(f"INSERT OR REPLACE INTO {table} VALUES (?{', ?' * len(row)})", (key, *row))
        except sqlite3.Error as error:
            self.error = f"{self.path}: could not save the model: {error}"
            raise SaveError(self.error) from None
        with self._handing_over:
            self._flushing = {
                place: row for place, row in self._flushing.items() if changes.get(place, _ABSENT) is not row
            }
        self.error = None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise InputError(f"{self.path}: cannot open the model: {error}") from None
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path}: damaged, or not a posewords model ({error})") from None


def _resolved(row: Row) -> Row:
    return tuple(value() if callable(value) else value for value in row)
