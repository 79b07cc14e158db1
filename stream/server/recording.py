"""Records the service's frames in a thread of its own, so that no disk can hold up recognition."""

import logging
import queue
import threading
from collections.abc import Callable
from typing import Any

from ...device.formats.mcap_file import Recorder
from ...device.skeleton import Frame

log = logging.getLogger(__name__)

MAX_UNWRITTEN = 10_000  # frames that may wait for the disk
_PATIENCE = 30.0  # seconds that a stopping service waits for them


class Recording:
    """Owns a recorder. Frames that it cannot write are counted, and the first failure ends the recording."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._frames: queue.SimpleQueue[Frame | None] = queue.SimpleQueue()
        self._overflowed = self._failed = 0  # one count for each thread
        self._error: str | None = None
        self._thread = threading.Thread(target=self._write, name="posewords-record", daemon=True)
        self._thread.start()

    @property
    def behind(self) -> bool:
        """Whether frames should wait, if none may be lost."""
        return self._frames.qsize() >= MAX_UNWRITTEN // 2

    def add(self, frame: Frame) -> None:
        """Hand over a frame, without waiting."""
        if self._frames.qsize() < MAX_UNWRITTEN:
            self._frames.put(frame)
            return
        if not self._overflowed:
            log.warning("the disk is too slow, so frames are missing from the recording")
        self._overflowed += 1

    def report(self) -> dict[str, Any]:
        """The recording's entry in a status."""
        path, frames, dropped = str(self._recorder.path), self._recorder.frames, self._overflowed + self._failed
        return {"path": path, "frames": frames, "dropped": dropped, "error": self._error}

    def close(self) -> None:
        """Write what is waiting, and finish the file."""
        self._frames.put(None)
        self._thread.join(_PATIENCE)

    def _write(self) -> None:
        while frame := self._frames.get():
            if self._error or not self._attempt(self._recorder.write, frame):
                self._failed += 1
        self._attempt(self._recorder.close)

    def _attempt(self, action: Callable[..., None], *arguments: object) -> bool:
        try:
            action(*arguments)
        except Exception as error:
            if self._error is None:
                self._error = str(error) or repr(error)
                log.error("recording has stopped: %s", self._error)
            return False
        return True
