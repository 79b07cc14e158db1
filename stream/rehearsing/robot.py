"""The code under test, as a rehearsal sees it: clients that must each have handled an event before the next frame."""

import logging
import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import monotonic
from typing import Any

from ...models.events import Event
from ..client.blocking import Client
from ..clocks import PeerClock
from ..protocol import ServiceError
from .service import Published

log = logging.getLogger(__name__)

_GRACE = 1.0  # seconds after `start` in which a client must begin to read, if it is to be waited for
_LOOK = 0.05  # seconds between looks at what nothing announces, such as the end of a thread


class Dismissed(BaseException):
    """Ends a launched program when its rehearsal closes. Like KeyboardInterrupt, it passes `except Exception`."""


class _StillClock(PeerClock):
    """No time passes between a frame and its handling, so an event's `age` is 0."""

    def since(self, theirs: float, now: float) -> float:
        return 0.0


@dataclass(eq=False)
class _Reader:
    """`handled` is what had arrived when the client last asked for more, which it did in this `thread`."""

    client: Any
    own_loop: bool
    handled: Published | None = None
    thread: threading.Thread | None = None
    closed: bool = False

    def behind(self, published: Published) -> bool:
        if self.closed or (self.thread and not self.thread.is_alive()):
            return False
        return self.handled is None or not _covers(self.handled, published)


class Robot:
    """`turns` are called after each frame, when the clients have handled it."""

    def __init__(self, timeout: float) -> None:
        self.turns: list[Callable[[], object]] = []
        self._timeout, self._changed = timeout, threading.Condition()
        self._readers: list[_Reader] = []
        self._latest: dict[threading.Thread, _Reader] = {}  # the client that each thread has last read
        self._grace_ends = -math.inf
        self._dismissed: set[threading.Thread] = set()

    def attach(self, client: Any, own_loop: bool) -> None:
        reader = _Reader(client, own_loop)
        with self._changed:
            self._readers = [*(each for each in self._readers if each.client is not client and not each.closed), reader]
        client._clock, client._on_idle = _StillClock(), lambda: self._note_idle(reader)
        client._resources.callback(setattr, reader, "closed", True)

    def catch_up(self, published: Published) -> None:
        """Have every client handle all that was published, by reading it here or by waiting for its own loop."""
        for reader in self._readers:
            if not reader.own_loop:
                for _ in read(reader.client, published, lambda reader=reader: reader.closed):
                    pass
            elif not self._wait(lambda reader=reader: reader.behind(published)):
                problem = f"a client with a loop of its own has not asked for its next event in {self._timeout:g} s"
                raise ServiceError(f"{problem}: keep reading it, or close it", "stalled")

    def expect_reading(self) -> None:
        """A replay is about to run by itself, while the test reads whichever clients it likes."""
        with self._changed:
            self._latest.clear()
            self._grace_ends = monotonic() + _GRACE
            for reader in self._readers:
                if not reader.own_loop:
                    reader.handled = reader.thread = None

    def stop_reading(self) -> None:
        """This thread reads no client for now, so none of its clients is waited for."""
        with self._changed:
            self._latest.pop(threading.current_thread(), None)
            self._grace_ends = -math.inf
            self._changed.notify_all()

    def wait_for_readers(self, published: Published) -> None:
        """Wait for the clients that are being read."""
        for reader in self._readers:
            if not self._wait(lambda reader=reader: self._is_read(reader) and reader.behind(published)):
                log.warning("the replay goes on without a client that has not been read for %g s", self._timeout)
                with self._changed:
                    self._latest = {thread: each for thread, each in self._latest.items() if each is not reader}
                    reader.own_loop = False

    @property
    def listening(self) -> bool:
        return any(map(self._is_read, self._readers))

    def dismiss(self, thread: threading.Thread) -> None:
        """Raise Dismissed in this thread when it next asks for an event."""
        self._dismissed.add(thread)

    def _is_read(self, reader: _Reader) -> bool:
        if reader.closed or reader.own_loop:
            return not reader.closed
        return self._latest.get(reader.thread) is reader if reader.thread else monotonic() < self._grace_ends

    def _note_idle(self, reader: _Reader) -> None:
        if (thread := threading.current_thread()) in self._dismissed:
            raise Dismissed
        with self._changed:
            reader.handled, reader.thread, self._latest[thread] = dict(reader.client._seen), thread, reader
            self._changed.notify_all()

    def _wait(self, busy: Callable[[], bool]) -> bool:
        deadline = monotonic() + self._timeout
        with self._changed:
            while busy():
                if monotonic() > deadline:
                    return False
                self._changed.wait(_LOOK)
        return True


def read(client: Client, published: Published, closed: Callable[[], bool] = bool) -> Iterator[Event]:
    """A client's events up to those that were published, and so its callbacks, which may close it."""
    while not closed():
        arrived = _covers(client._seen, published)
        if event := client.receive(wait=0 if arrived else 0.001):
            yield event
        elif arrived:
            return


def _covers(seen: Published, published: Published) -> bool:
    return all(seq >= published.get(topic, 0) for topic, seq in seen.items())
