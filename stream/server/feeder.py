"""Reads local sources in threads of their own, and hands their frames to the service's thread."""

import logging
import queue
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...device import Frame, InputError, Source
from ...device.playback import Live, is_live, replay
from ..protocol import EndOfStream
from .waker import Waker

log = logging.getLogger(__name__)

_AHEAD = 64  # frames of a recording that may be read but not yet recognized

Item = Frame | EndOfStream | InputError


class Feeder:
    """A bounded queue that can be polled beside ZeroMQ's sockets.

    A recording waits for room, so nothing is lost. A live source is asked for a frame only when its last has been
    dealt with, so nothing is stale.
    """

    def __init__(self) -> None:
        self._items: queue.Queue[tuple[Item, threading.Semaphore | None]] = queue.Queue(_AHEAD)
        self._waker = Waker()  # woken once for each item
        self._closed = threading.Event()
        self._threads: list[threading.Thread] = []
        self._live: list[Live] = []

    def fileno(self) -> int:
        """Readable while there is something to take."""
        return self._waker.fileno()

    def start(self, source: Source, speed: float) -> None:
        """Begin to read a source. Each of its sensors is ended when it runs out or fails."""
        frames, live = replay(source, speed, stop=self._closed), source if is_live(source) else None
        if live is not None:
            self._live.append(live)
        thread = threading.Thread(target=self._read, args=(frames, live), name="posewords-source", daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def take(self) -> Iterator[Item]:
        """What has been read since the last call. Call it only when `fileno` is readable."""
        for _ in range(self._waker.drain(_AHEAD)):
            item, taken = self._items.get()
            yield item
            if taken:
                taken.release()

    def health(self) -> list[dict[str, Any]]:
        """That of each live source which has not ended."""
        return [source.health() for source in self._live.copy()]

    def close(self) -> None:
        """Stop the sources. One that hangs in its own code is left behind."""
        self._closed.set()
        for source in self._live.copy():
            source.close()
        for thread in self._threads:
            thread.join(timeout=1.0)
        self._waker.close()

    def _read(self, frames: Source, live: Live | None) -> None:
        sensors: dict[str, None] = {} if live is None else {live.health()["sensor"]: None}
        taken = None if live is None else threading.Semaphore(0)
        problem = None
        try:
            for frame in frames:
                sensors[frame.sensor] = None
                if not self._put(frame, taken):
                    break
        except Exception as error:
            problem = f"the source failed: {error}"
            log.debug("the source failed", exc_info=True)
            self._put(InputError(problem))
        if live is not None:
            live.close()
            self._live.remove(live)
        for sensor in sensors:
            self._put(EndOfStream(sensor, problem))

    def _put(self, item: Item, taken: threading.Semaphore | None = None) -> bool:
        """Queue an item and wait until it is `taken`, if that is given. False if we were closed first."""
        while not self._closed.is_set():
            with suppress(queue.Full):
                self._items.put((item, taken), timeout=0.1)
                self._waker.wake()
                break
        while taken and not self._closed.is_set() and not taken.acquire(timeout=0.1):
            pass
        return not self._closed.is_set()
