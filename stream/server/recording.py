"""Records the service's frames in a thread of its own, so that no disk can hold up recognition."""

import logging
import queue
import threading
from contextlib import closing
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
        self._added = self._overflowed = 0
        self._error: str | None = None
        self._thread = threading.Thread(target=self._write, name="posewords-record", daemon=True)
        self._thread.start()

    @property
    def behind(self) -> bool:
        """Whether frames should wait, if none may be lost."""
        return self._error is None and self._frames.qsize() >= MAX_UNWRITTEN // 2

    def add(self, frame: Frame) -> None:
        """Hand over a frame, without waiting."""
        self._added += 1
        if self._error is None and self._frames.qsize() < MAX_UNWRITTEN:
            self._frames.put(frame)
        elif self._error is None:
            self._overflowed += 1
            if self._overflowed == 1:
                log.warning("the disk is too slow, so frames are missing from the recording")

    def report(self) -> dict[str, Any]:
        """The recording's entry in a status."""
        error, frames = self._error, self._recorder.frames
        dropped = self._overflowed if error is None else self._added - frames
        return {"path": str(self._recorder.path), "frames": frames, "dropped": dropped, "error": error}

    def close(self) -> None:
        """Write what is waiting, and finish the file."""
        self._frames.put(None)
        self._thread.join(_PATIENCE)

    def _write(self) -> None:
        try:
            with closing(self._recorder):
                while frame := self._frames.get():
                    self._recorder.write(frame)
        except Exception as error:
            self._error = str(error) or repr(error)
            log.error("recording has stopped: %s", self._error)
