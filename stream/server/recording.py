"""Records the service's frames and events in a thread of its own, so that no disk can hold up recognition."""

import logging
import math
import queue
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from time import monotonic
from typing import Any

from ...device.formats.mcap_events import TOPICS
from ...device.formats.mcap_file import Recorder
from ...device.skeleton import Frame, InputError
from ...models.events import Event

log = logging.getLogger(__name__)

MAX_UNWRITTEN = 10_000  # frames that may wait for the disk
RETRY = 1.0  # seconds between attempts to record again
EXPIRY_INTERVAL = 10.0  # seconds between looks for files that are too old
_PATIENCE = 30.0  # seconds that a stopping service waits for the frames


class Recording:
    """Owns a recorder. Frames that it cannot write are counted, and it keeps trying.

    `expiry` gives the time by which files expire and the seconds for which they are kept, or None if that is for ever.
    """

    def __init__(self, recorder: Recorder, expiry: Callable[[], tuple[float, float] | None]) -> None:
        self._recorder, self._expiry = recorder, expiry
        self._frames: queue.SimpleQueue[tuple[Frame | None, list[Event]] | None] = queue.SimpleQueue()
        self._overflowed = self._handled = 0
        self._before = recorder.frames
        self._retry_at = self._expire_at = -math.inf
        self._failing = self._failed_last = False
        self._thread = threading.Thread(target=self._run, name="posewords-record", daemon=True)
        self._thread.start()

    @property
    def behind(self) -> bool:
        """Whether frames should wait, if none may be lost."""
        return self._frames.qsize() >= MAX_UNWRITTEN // 2

    def add(self, frame: Frame, events: Iterable[Event] = ()) -> None:
        """Hand over a frame and the events that it caused, without waiting."""
        if self._frames.qsize() < MAX_UNWRITTEN:
            self._frames.put((frame, list(events)))
        else:
            self._overflowed += 1
            if self._overflowed == 1:
                log.warning("the disk is too slow, so frames are missing from the recording")

    def add_events(self, events: Iterable[Event | bytes]) -> None:
        """Hand over what was published without a frame."""
        kept = [event for event in events if isinstance(event, Event) and event.topic in TOPICS]
        if kept and self._frames.qsize() < MAX_UNWRITTEN:
            self._frames.put((None, kept))

    def report(self) -> dict[str, Any]:
        """The recording's entry in a status."""
        recorder, handled = self._recorder, self._handled
        dropped = self._overflowed + max(handled - (recorder.frames - self._before), 0)
        return {"path": str(recorder.path), "frames": recorder.frames, "dropped": dropped, "error": recorder.error}

    def close(self) -> None:
        """Write what is waiting, and finish the file."""
        self._frames.put(None)
        self._thread.join(_PATIENCE)

    def _run(self) -> None:
        while True:
            self._expire()
            self._log_changes()
            with suppress(queue.Empty):
                if (taken := self._frames.get(timeout=RETRY)) is None:
                    break
                self._write(*taken)
        with suppress(InputError):
            self._recorder.close()
        self._log_changes()

    def _write(self, frame: Frame | None, events: list[Event]) -> None:
        try:
            if frame is None:
                if not self._recorder.error:  # only a frame tries the disk again
                    self._recorder.write_events(events)
            elif monotonic() >= self._retry_at:
                self._recorder.write(frame, events)
                self._failed_last = False
        except Exception as error:
            if self._recorder.error:
                if self._failed_last:  # the first error may be an earlier sync's, and the disk sound again
                    self._retry_at = monotonic() + RETRY
                self._failed_last = True
            else:
                log.warning("%s could not be recorded: %s", "a frame" if frame else "an event", error)
        self._handled += frame is not None

    def _expire(self) -> None:
        if monotonic() >= self._expire_at and (expiry := self._expiry()):
            self._expire_at = monotonic() + min(EXPIRY_INTERVAL, max(expiry[1] / 10, RETRY))
            try:
                self._recorder.expire(*expiry)
            except InputError as error:
                log.warning("old recordings could not be deleted: %s", error)

    def _log_changes(self) -> None:
        error = self._recorder.error
        if error and not self._failing:
            log.error("frames are not being recorded, until this is mended: %s", error)
        elif self._failing and not error:
            log.info("recording goes on in %s", self._recorder.path)
        self._failing = error is not None
