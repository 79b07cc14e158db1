"""The files of one long recording: home.mcap, home.0002.mcap and so on."""

import math
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..skeleton import InputError


class Series:
    """Names the next file, and deletes old ones. It never deletes one that fails `is_recording`."""

    def __init__(
        self, first: Path, is_recording: Callable[[Path], object], max_bytes: float | None, keep_files: int | None
    ) -> None:
        self._first, self._is_recording, self._max_bytes = first, is_recording, max_bytes or 0
        self._budget = max_bytes * keep_files if max_bytes and keep_files else math.inf
        self._pattern = re.compile(rf"{re.escape(first.stem)}(?:\.(\d{{4,}}))?{re.escape(first.suffix)}")
        self._full: set[Path] = set()
        self._finished: dict[Path, float] = {}  # when we ended each, by a clock that cannot be wrong
        self._rotating = False
        self._room: tuple[Path | None, float] = None, 0  # the size to which the open file may grow without deleting

    def next_path(self) -> Path:
        taken = self._numbered()
        return self._first.with_stem(f"{self._first.stem}.{taken[-1][0] + 1:04}") if taken else self._first

    def finished(self, path: Path) -> None:
        self._finished[path] = time.monotonic()

    def filled(self, path: Path) -> None:
        """A file has reached its cap. It counts as a full one, and so from now on does the open file."""
        self._rotating = True
        if self._budget < math.inf:
            self._full.add(path)

    def make_room(self, current: Path, size: float) -> None:
        """Delete the oldest files until the open one may reach this size. Those of a short run count for little."""
        if self._budget == math.inf or (current == self._room[0] and size <= self._room[1]):
            return
        size = self._max_bytes if self._rotating else size
        older = {path: self._max_bytes if path in self._full else path.stat().st_size for path in self._own(current)}
        room = self._budget - sum(older.values())
        for path, weight in older.items():
            if room < size - 0.5:  # a cap need not be a whole number, and so sums of it are rounded
                self._delete(path)
                room += weight
        self._room = current, room

    def expire(self, now: float, seconds: float, current: Path | None) -> None:
        """Delete the files that were last written so long ago. One that we ended may bear the date of a wrong clock."""
        for _, path in self._numbered():
            young = path == current or time.monotonic() - self._finished.get(path, -math.inf) < seconds
            with suppress(FileNotFoundError):
                if not young and path.stat().st_mtime < now - seconds and self._is_own(path):
                    self._delete(path)

    def _delete(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        self._full.discard(path)
        self._finished.pop(path, None)

    def _own(self, current: Path) -> list[Path]:
        return [path for _, path in self._numbered() if path != current and self._is_own(path)]

    def _is_own(self, path: Path) -> bool:
        with suppress(InputError):  # one that cannot be read may be anyone's
            return path.is_file() and bool(self._is_recording(path))
        return False

    def _numbered(self) -> list[tuple[int, Path]]:
        """The files that are named as parts of this recording, in order, with their numbers."""
        hits = ((self._pattern.fullmatch(path.name), path) for path in self._first.parent.iterdir())
        return sorted((int(hit[1] or 1), path) for hit, path in hits if hit)
