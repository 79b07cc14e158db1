"""Erases what has been kept for long enough."""

import logging
import math
import time
from concurrent.futures import Future

from ...device.skeleton import InputError
from .archive import Archive
from .event_log import EventLog
from .store import Store

log = logging.getLogger(__name__)

_DAY = 86_400.0
_AT_A_TIME = 200  # episodes that a save beside the frames looks at, and events that it removes


class Expiry:
    def __init__(self, days: float) -> None:
        if not 0 < days < math.inf:
            raise InputError(f"keep_days: expected a number above 0, got {days}")
        self._seconds = days * _DAY
        self._removed = 0
        self._compacted = -math.inf

    def remove(self, archive: Archive, events: EventLog, thorough: bool) -> None:
        before, most = time.time() - self._seconds, None if thorough else _AT_A_TIME
        self._removed += archive.expire(before, most) + events.remove(events.between(None, before), most)

    def compact(self, store: Store, now: bool) -> None:
        """It writes the whole file, so it is done once a day."""
        if self._removed and not store.error and (now or time.monotonic() - self._compacted > _DAY):
            self._removed, self._compacted = 0, time.monotonic()
            store.compact().add_done_callback(self._compaction_ended)

    def _compaction_ended(self, outcome: Future[None]) -> None:
        if error := outcome.exception():
            self._removed += 1
            log.warning("the model's file could not be compacted: %s", error)
