"""The model file: one SQLite database, with one writer at a time. docs/model-file.md describes its tables.

The journal is SQLite's default rather than a write-ahead log, so that a copy of the one file is a copy of the model.
"""

import re
import sqlite3
import struct
import threading
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path, PurePath
from typing import Any

from ...device.files import PRIVATE, make_private
from ...device.skeleton import InputError

FORMAT_VERSION = 2
HOW_TO_RESTORE = (
    "to go on, move it and any -journal file beside it away, and put a copy from `posewords backup` in its place, "
    "or none to start afresh"
)
_APPLICATION_ID = int.from_bytes(b"PsWd", "big")
# SQLite's messages for trouble with the disk, rather than with what the file holds. Python 3.10 gives no error codes.
_UNOPENED = "unable to open database file"
_DISK_TROUBLE = (
    _UNOPENED,
    "is locked",
    "locking protocol",
    "disk I/O",
    "disk is full",
    "readonly",
    "permission denied",
)
_TABLES = {
    "settings": "id TEXT PRIMARY KEY, value",
    "clusters": "id INTEGER PRIMARY KEY, uid INTEGER, name TEXT, pinned INTEGER, gone INTEGER, heir INTEGER, "
    "changed REAL, last_seen REAL, carried_seconds REAL, carried_episodes INTEGER, carried_until REAL, "
    "settings TEXT, configured REAL, carried_from TEXT",
    "episodes": "id INTEGER PRIMARY KEY, uid INTEGER, sensor TEXT, body TEXT, utc REAL, start REAL, seconds REAL, "
    "moving INTEGER, has_clip INTEGER, cluster INTEGER, placed INTEGER, rejected TEXT, withdrawn INTEGER, "
    "changed REAL, kind TEXT, recording INTEGER, alarm TEXT, acknowledged REAL, normal INTEGER",
    "skeletons": "id INTEGER PRIMARY KEY, frames BLOB",
    "descriptors": "id INTEGER PRIMARY KEY, descriptors BLOB, masses BLOB",
    "summaries": "id INTEGER PRIMARY KEY, summary BLOB",
    "lessons": "id INTEGER PRIMARY KEY, key TEXT, clusters TEXT, arrays BLOB",
    "undo": "id INTEGER PRIMARY KEY, step TEXT",
    "history": "id INTEGER PRIMARY KEY, utc REAL, topic TEXT, instance TEXT, seq INTEGER, sensor TEXT, "
    "episode INTEGER, fields TEXT",
}
_AT_A_TIME = 32  # rows in a statement
_CACHE_KIB = 512
_COPY_MS = 60_000  # for which a copy waits for a save to end
_REVISION = "SELECT value FROM settings WHERE id = 'revision'"

Key = int | str
Row = tuple[Any, ...]
Changes = Mapping[tuple[str, Key], Row | None]  # for a table and an id: the rest of the row, or None to delete it


class SaveError(InputError):
    """The changes are still in memory, and go with the next save."""

    code = "not_saved"


class ModelInUse(InputError):
    """Another process holds the model's lock."""


def _statements(changes: Changes) -> Iterator[tuple[str, list[Any]]]:
    """Each takes many rows, since this thread and the one that serves frames change places at every statement."""
    alike: dict[tuple[str, bool], list[tuple[Key, Row]]] = defaultdict(list)
    for (table, key), row in changes.items():
        alike[table, row is None].append((key, row or ()))
    for (table, deleted), rows in alike.items():
        for some in (rows[first : first + _AT_A_TIME] for first in range(0, len(rows), _AT_A_TIME)):
            if deleted:
                yield f"DELETE FROM {table} WHERE id IN ({', '.join('?' * len(some))})", [key for key, _ in some]
            else:
                marks = ", ".join(f"(?{', ?' * (len(row) + 1)})" for _, row in some)
                values = [value for key, row in some for value in (key, *row, _crc(key, *row))]
                yield f"INSERT OR REPLACE INTO {table} VALUES {marks}", values


def uri_of(path: PurePath) -> str:
    """SQLite refuses a URI that names a host, so that of a Windows network share becomes part of the path."""
    return re.sub("^file://(?!/)", "file:////", path.as_uri())


class Database:
    """Any thread may read. `highest` is each table's highest id, and never falls.

    To migrate a file, name its `outdated` tables, and give all of their new rows to the next write.
    """

    def __init__(self, path: Path, writable: bool, shown_as: Path | None = None) -> None:
        if path.is_dir():
            raise InputError(f"{path}: expected a model file, got a folder")
        if not (path.parent.is_dir() if writable else path.exists()):
            raise InputError(f"{path}: no such {'folder' if writable else 'model file'}")
        self._name, self._path, self._writable = shown_as or path, path.resolve(), writable
        self._busy = threading.Lock()
        self._locked = self._failed = False
        self.outdated: tuple[str, ...] = ()
        with ExitStack() as self._resources, self._explained():
            if writable and (not path.exists() or not path.stat().st_size):
                self._lock()
                self._create()
            elif writable:
                with suppress(OSError):  # a read-only folder: each write tries again
                    self._lock()
            self._db = self._connect()
            self._resources.callback(lambda: self._db.close())
            self._check()
            self._revisions = [self._db.execute(_REVISION).fetchone()]
            numbered = (table for table in _TABLES if table != "settings")
            self.highest = {table: self.select(f"SELECT max(id) FROM {table}")[0][0] or 0 for table in numbered}
            self._resources = self._resources.pop_all()

    def select(self, query: str, *values: object) -> list[Row]:
        with self._busy, self._explained():
            return self._db.execute(query, values).fetchall()

    def rows(self, table: str, clause: str = "ORDER BY id", *values: object) -> list[Row]:
        """Whole rows, each checked."""
        found = self.select(f"SELECT * FROM {table} {clause}", *values)
        with self._explained():
            return [_checked(table, row) for row in found]

    def lacks(self, table: str, key: Key) -> bool:
        """Whether a row is surely not in the file, without asking the disk."""
        return isinstance(key, int) and key > self.highest[table]

    def write(self, changes: Changes) -> None:
        """In one transaction."""
        with self._writing() as db, db:
            db.execute("BEGIN IMMEDIATE")
            self._revisions = [self._unchanged(db), (uuid.uuid4().hex,)]  # after a failure, it may have either
            if self.outdated:  # files of an older format were made for all to read
                make_private(self._path)
            for table in self.outdated:
                db.execute(f"DROP TABLE {table}")
                db.execute(_creation(table))
                db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            for statement in _statements({**changes, ("settings", "revision"): self._revisions[1]}):
                db.execute(*statement)
        del self._revisions[0]
        self.outdated = ()
        for table, key in changes:
            if isinstance(key, int) and key > self.highest[table]:
                self.highest[table] = key

    def compact(self) -> None:
        """Write the file anew. Deleting a row zeroes it, but not a copy that SQLite left behind when it moved it."""
        with self._writing() as db:
            db.execute("VACUUM")

    def copy_to(self, path: Path) -> None:
        """Write one state of the file as a new one. A writer's saves wait meanwhile, so the copy is left unsynced."""
        with self._explained("cannot copy the model"), closing(self._connect()) as db:
            db.executescript(f"PRAGMA query_only = OFF; PRAGMA synchronous = OFF; PRAGMA busy_timeout = {_COPY_MS}")
            db.execute("VACUUM INTO ?", (str(path.resolve()),))

    def verify(self) -> None:
        """Check every page and every row."""
        with self._explained():
            if (fault := self.select("PRAGMA quick_check(1)")[0][0]) != "ok":
                raise sqlite3.DatabaseError(fault.splitlines()[-1])
            for table in _TABLES:
                for row in self._db.execute(f"SELECT * FROM {table}"):
                    _checked(table, row)

    def close(self) -> None:
        self._resources.close()

    def _lock(self) -> None:
        self._resources.enter_context(locked(self._path, self._name))
        self._locked = True

    def _create(self) -> None:
        """Under another name first, so that a crash leaves a whole model or none."""
        if self._path.exists() and self._path.stat().st_size:  # another writer came before we had the lock
            return
        draft = Path(f"{self._path}.creating")
        for stale in (draft, Path(f"{self._path}-journal")):
            stale.unlink(missing_ok=True)
        draft.touch(PRIVATE)  # SQLite gives a journal the mode of its database
        tables = "".join(map(_creation, _TABLES))
        stamps = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
        with closing(sqlite3.connect(draft)) as db:
            db.executescript(f"PRAGMA journal_mode = MEMORY; BEGIN; {tables} {stamps} COMMIT;")
        draft.replace(self._path)

    def _connect(self) -> sqlite3.Connection:
        """A reader opens the file for writing too where it may, because that is how SQLite mends it after a crash."""
        uri = f"{uri_of(self._path)}?mode=rw"
        with ExitStack() as undo:
            db = sqlite3.connect(  # a cached statement would hold on to the rows that it last wrote
                uri, uri=True, timeout=10, check_same_thread=False, isolation_level=None, cached_statements=0
            )
            undo.callback(db.close)
            access = "secure_delete = ON; PRAGMA synchronous = EXTRA" if self._writable else "query_only = ON"
            db.executescript(f"PRAGMA {access}; PRAGMA cache_size = -{_CACHE_KIB}")
            undo.pop_all()
        return db

    def _check(self) -> None:
        [(kind,)], [(version,)] = self.select("PRAGMA application_id"), self.select("PRAGMA user_version")
        if kind != _APPLICATION_ID:
            raise InputError(f"{self._name}: not a posewords model")
        if version > FORMAT_VERSION:
            raise InputError(f"{self._name}: model format {version} is newer than {FORMAT_VERSION}; upgrade posewords")
        if self._writable:  # a reader finds a fault when it comes to it
            self.verify()

    def _unchanged(self, db: sqlite3.Connection) -> Row | None:
        """The file's revision, if it is ours. The lock does not stop a copy over the file, and may come late."""
        if (revision := db.execute(_REVISION).fetchone()) not in self._revisions:
            raise sqlite3.OperationalError("another program has changed the file; restart to use it as it is now")
        return revision

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._busy:
                if not self._locked:
                    self._lock()
                if self._failed:  # a file that was opened while it was read-only would stay so
                    with ExitStack() as unused:
                        db = unused.enter_context(closing(self._connect()))
                        self._unchanged(db)
                        unused.pop_all()
                    self._db.close()
                    self._db, self._failed = db, False
                yield self._db
        except (sqlite3.Error, OSError, InputError) as error:
            self._failed = True
            hint = " (is it gone, or its folder read-only or full?)" if _UNOPENED in str(error) else ""
            raise SaveError(f"{self._name}: could not save the model: {error}{hint}") from None

    @contextmanager
    def _explained(self, failure: str = "cannot open the model") -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError, UnicodeError) as error:
            if isinstance(error, OSError) or any(words in str(error) for words in _DISK_TROUBLE):
                raise InputError(f"{self._name}: {failure}: {error}") from None
            raise InputError(f"{self._name}: damaged, or not a posewords model ({error}); {HOW_TO_RESTORE}") from None


@contextmanager
def locked(path: Path, shown_as: Path) -> Iterator[None]:
    """Be a model's one writer."""
    from filelock import FileLock, Timeout  # only writers pay for the import

    lock = FileLock(f"{path}.lock", timeout=0, mode=PRIVATE, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        message = "another process is writing to this model; if it is a service, send changes through it"
        raise ModelInUse(f"{shown_as}: {message}") from None
    try:
        yield
    finally:
        lock.release()


def _creation(table: str) -> str:
    return f"CREATE TABLE {table} ({_TABLES[table]}, crc INTEGER);"


def _crc(*values: object) -> int:
    """Of values as SQLite gives them back, which has no checksums of its own: it turns NaN into NULL, and -0 into 0."""
    crc = 0
    for value in values:
        if isinstance(value, int | float) and value == value:
            crc = zlib.crc32(b"n" + struct.pack("<d", value + 0.0), crc)
        elif isinstance(value, str):
            crc = zlib.crc32(b"t" + value.encode(), crc)
        else:
            crc = zlib.crc32(value, zlib.crc32(b"b", crc)) if isinstance(value, bytes) else zlib.crc32(b"0", crc)
    return crc


def _checked(table: str, row: Row) -> Row:
    if row[-1] != _crc(*row[:-1]):
        raise sqlite3.DatabaseError(f"a row of {table} fails its checksum")
    return row[:-1]
