"""The log on standard error: text that stays text and, from a service, no flood."""

import logging
import threading
from dataclasses import dataclass
from typing import TextIO

from .terminal import plain

BURST = 10  # lines of one kind that pass before the rest are held back
INTERVAL = 60.0  # seconds between counts of what was held back


def log_as_command() -> None:
    """Print every warning."""
    _log_to(logging.StreamHandler(), "%H:%M:%S")


def log_as_service() -> None:
    """Print our notices too, with the date, and limit the rate."""
    _log_to(RateLimited(), "%Y-%m-%d %H:%M:%S")
    logging.getLogger("posewords").setLevel(logging.INFO)


@dataclass
class _Kind:
    timer: threading.Timer
    allowance: int
    held: int = 0
    latest: str = ""


class RateLimited(logging.StreamHandler):
    """Passes a burst of lines from each place in the code, and then one count for each interval until it is quiet."""

    def __init__(self, stream: TextIO | None = None) -> None:
        super().__init__(stream)  # pyright: ignore[reportArgumentType]
        self._kinds: dict[tuple[str, int], _Kind] = {}

    def emit(self, record: logging.LogRecord) -> None:
        place = record.pathname, record.lineno
        kind = self._kinds.get(place) or self._begin(place, BURST)
        if kind.allowance:
            kind.allowance -= 1
            super().emit(record)
        else:
            kind.held, kind.latest = kind.held + 1, record.getMessage()

    def close(self) -> None:
        """Count what is still held back. The logging module calls this as the program exits."""
        for place in list(self._kinds):
            self._end(place, again=False)
        super().close()

    def _begin(self, place: tuple[str, int], allowance: int) -> _Kind:
        kind = self._kinds[place] = _Kind(threading.Timer(INTERVAL, self._end, [place]), allowance)
        kind.timer.daemon = True
        kind.timer.start()
        return kind

    def _end(self, place: tuple[str, int], again: bool = True) -> None:
        assert self.lock is not None
        with self.lock:
            if kind := self._kinds.pop(place, None):
                kind.timer.cancel()
                if kind.held:
                    super().emit(logging.makeLogRecord({"msg": f"held back {kind.held:,} more like: {kind.latest}"}))
                    if again:
                        self._begin(place, 0)


class _PlainFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return plain(super().formatMessage(record))


def _log_to(handler: logging.Handler, clock: str) -> None:
    handler.setFormatter(_PlainFormatter("%(asctime)s %(message)s", clock))
    logging.basicConfig(handlers=[handler], force=True)
