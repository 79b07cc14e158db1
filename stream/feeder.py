"""Reads local sources in threads of their own, and hands their frames to the service's thread."""

import logging
import queue
import socket
import threading
from contextlib import suppress

from ..device import Frame, InputError, Source, replay
from .protocol import EndOfStream

log = logging.getLogger(__name__)

_AHEAD = 64  # frames that may be read but not yet recognized


class Feeder:
    """A bounded queue that can be polled beside ZeroMQ's sockets. A source waits for room, so nothing is lost."""

    def __init__(self) -> None:
        self._items: queue.Queue[Frame | EndOfStream | InputError] = queue.Queue(_AHEAD)
        self._bell, self._rope = socket.socketpair()  # one byte for each item
        self._closed = threading.Event()
        self._threads: list[threading.Thread] = []

    def fileno(self) -> int:
        """Readable while there is something to take."""
        return self._bell.fileno()

    def start(self, source: Source, speed: float) -> None:
        """Begin to replay a source. Each of its sensors is ended when it runs out or fails."""
        frames = replay(source, speed, stop=self._closed)
        thread = threading.Thread(target=self._read, args=(frames,), name="posewords-source", daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def take(self) -> list[Frame | EndOfStream | InputError]:
        """What has been read since the last call. Call it only when `fileno` is readable."""
        return [self._items.get() for _ in self._bell.recv(_AHEAD)]

    def close(self) -> None:
        """Stop the sources. One that hangs in its own code is left behind."""
        self._closed.set()
        for thread in self._threads:
            thread.join(timeout=1.0)
        self._rope.close()
        self._bell.close()

    def _read(self, frames: Source) -> None:
        sensors: dict[str, None] = {}
        problem = None
        try:
            for frame in frames:
                sensors[frame.sensor] = None
                if not self._put(frame):
                    return
        except Exception as error:
            problem = f"the source failed: {error}"
            log.debug("the source failed", exc_info=True)
            self._put(InputError(problem))
        for sensor in sensors:
            self._put(EndOfStream(sensor, problem))

    def _put(self, item: Frame | EndOfStream | InputError) -> bool:
        while not self._closed.is_set():
            with suppress(queue.Full):
                self._items.put(item, timeout=0.1)
                self._rope.send(b".")
                return True
        return False
