"""Reads local sources in threads of their own, and hands their frames to the service's thread."""

import logging
import threading
from collections import deque
from collections.abc import Iterator
from typing import Any

from ...device import Frame, InputError, Source
from ...device.playback import Live, is_live, replay
from ..events import End
from .waker import Waker

log = logging.getLogger(__name__)

_AHEAD = 64  # frames of a recording that may be read but not yet recognized

Item = Frame | End | InputError


class Feeder:
    """A queue whose `waker` can be polled beside ZeroMQ's sockets.

    A recording waits for room, so nothing is lost. A live source is asked for a frame only when its last has been
    dealt with, so nothing is stale. No recording begins before `ready` is set.
    """

    def __init__(self, ready: threading.Event) -> None:
        self._ready = ready
        self._items: deque[tuple[Item, threading.Semaphore]] = deque()
        self.waker = Waker()  # woken once for each item
        self._closed = threading.Event()
        self._threads: list[threading.Thread] = []
        self._live: list[Live] = []

    def start(self, source: Source, speed: float) -> None:
        """Begin to read a source. Each of its sensors is ended when it runs out or fails."""
        frames, live = replay(source, speed, stop=self._closed), source if is_live(source) else None
        if live is not None:
            self._live.append(live)
        thread = threading.Thread(target=self._read, args=(frames, live), name="posewords-source", daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def take(self) -> Iterator[tuple[Item, object]]:
        """What has been read since the last call, each with a key for its source. The waker must be readable."""
        for _ in range(self.waker.drain(_AHEAD)):
            item, room = self._items.popleft()
            yield item, room
            room.release()

    def health(self) -> list[dict[str, Any]]:
        """That of each live source which has not ended."""
        return [source.health() for source in self._live.copy()]

    def close(self) -> None:
        """Stop the sources. One that hangs in its own code is left behind."""
        self._closed.set()
        self.waker.close()  # first, since a source may be waiting for room in it
        for source in self._live.copy():
            source.close()
        for thread in self._threads:
            thread.join(timeout=1.0)

    def _read(self, frames: Source, live: Live | None) -> None:
        sensors: dict[str, None] = {} if live is None else {live.health()["sensor"]: None}
        room = threading.Semaphore(_AHEAD if live is None else 0)
        problem = None
        while live is None and not (self._ready.wait(0.1) or self._closed.is_set()):
            pass
        try:
            for frame in frames:
                sensors[frame.sensor] = None
                if not self._put(frame, room):
                    break
        except Exception as error:
            problem = f"the source failed: {error}"
            log.debug("the source failed", exc_info=True)
            self._put(InputError(problem), room)
        if live is not None:
            live.close()
            self._live.remove(live)
        for sensor in sensors:
            self._put(End(sensor, 0, problem), room)

    def _put(self, item: Item, room: threading.Semaphore) -> bool:
        """Queue an item, and wait until its source has room for another. False if we were closed first."""
        self._items.append((item, room))
        self.waker.wake()
        while not (self._closed.is_set() or room.acquire(timeout=0.1)):
            pass
        return not self._closed.is_set()
