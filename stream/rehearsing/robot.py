"""The code under test, as a rehearsal sees it: clients that must each have handled an event before the next frame."""

import asyncio
import logging
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import monotonic

from ...models.events import Event
from ..client.asynchronous import AsyncClient
from ..client.blocking import Client
from ..clocks import PeerClock
from ..protocol import ServiceError
from .service import Published

log = logging.getLogger(__name__)

_GRACE = 1.0  # seconds after `start` in which a client must begin to read, if it is to be waited for
_LOOK = 0.02  # seconds between looks at what nothing announces, such as the end of a thread
_BRIEFLY = 0.001  # seconds
_LOOP_TURNS = 20  # of an asyncio loop, for the tasks that an event has started or woken


class _StillClock(PeerClock):
    """No time passes between a frame and its handling, so an event's `age` is 0."""

    def since(self, theirs: float, now: float) -> float:
        return 0.0


@dataclass(eq=False)
class _Reader:
    """What had `arrived` when a client last asked for more, in this `thread`; and what it has surely `handled`."""

    client: Client | AsyncClient
    own_loop: bool
    arrived: Published | None = None
    handled: Published | None = None
    thread: threading.Thread | None = None

    def behind(self, published: Published) -> bool:
        if not self.client._open or (self.thread and not self.thread.is_alive()):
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

    def attach(self, client: Client | AsyncClient, own_loop: bool) -> None:
        reader = _Reader(client, own_loop)
        with self._changed:
            others = [each for each in self._readers if each.client is not client and each.client._open]
            self._readers = [*others, reader]
        client._clock, client._on_idle = _StillClock(), partial(self._note_idle, reader)

    # While the test steps

    def catch_up(self, published: Published) -> None:
        """Have every client handle all that was published, by reading it here or by waiting for its own loop."""
        for reader in self._readers:
            if reader.own_loop or isinstance(reader.client, AsyncClient):
                self._wait_for_loop(reader, published)
            else:
                read(reader.client, published)

    # While the replay runs by itself, and the test reads whichever clients it likes

    def expect_reading(self) -> None:
        """Give this thread a moment in which to begin reading."""
        with self._changed:
            self._grace_ends = monotonic() + _GRACE
            for reader in self._readers:
                thread = reader.thread
                if thread and not reader.own_loop and (thread is threading.current_thread() or not thread.is_alive()):
                    reader.arrived = reader.handled = reader.thread = None

    def stop_reading(self) -> None:
        """This thread reads no client for now, so none of its clients is waited for."""
        with self._changed:
            self._latest.pop(threading.current_thread(), None)
            self._grace_ends = -math.inf
            self._changed.notify_all()

    def wait_for_readers(self, published: Published) -> None:
        """Wait for the clients that are being read."""
        for reader in self._readers:
            if reader.own_loop:
                self._wait_for_loop(reader, published)
            elif not self._wait(lambda reader=reader: self._is_read(reader) and reader.behind(published)):
                log.warning("the replay goes on without a client that has not been read for %g s", self._timeout)
                with self._changed:
                    self._latest = {thread: each for thread, each in self._latest.items() if each is not reader}

    def listening(self) -> bool:
        """Whether any client is being read, or is expected to be."""
        return any(reader.client._open and (reader.own_loop or self._is_read(reader)) for reader in self._readers)

    def _is_read(self, reader: _Reader) -> bool:
        return self._latest.get(reader.thread) is reader if reader.thread else monotonic() < self._grace_ends

    # In a client's own thread

    def _note_idle(self, reader: _Reader) -> None:
        with self._changed:
            reader.thread = threading.current_thread()
            self._latest[reader.thread] = reader
            if reader.arrived != (arrived := dict(reader.client._seen)):
                reader.arrived = arrived
                self._note_handled(reader, arrived, _LOOP_TURNS if isinstance(reader.client, AsyncClient) else 0)
            self._changed.notify_all()

    def _note_handled(self, reader: _Reader, arrived: Published, turns: int) -> None:
        """Under asyncio, other tasks first get their `turns`, and the answers to their commands."""
        if reader.arrived is not arrived:
            return
        if turns and reader.client._requests:
            asyncio.get_running_loop().call_later(_BRIEFLY, self._note_handled, reader, arrived, _LOOP_TURNS)
        elif turns:
            asyncio.get_running_loop().call_soon(self._note_handled, reader, arrived, turns - 1)
        else:
            with self._changed:
                reader.handled = arrived
                self._changed.notify_all()

    # Waiting

    def _wait_for_loop(self, reader: _Reader, published: Published) -> None:
        if not self._wait(partial(reader.behind, published)):
            problem = f"a client with a loop of its own has not asked for its next event in {self._timeout:g} s"
            raise ServiceError(f"{problem}: keep reading it in another thread than the steps', or close it", "stalled")

    def _wait(self, busy: Callable[[], bool]) -> bool:
        deadline = monotonic() + self._timeout
        with self._changed:
            while busy():
                if monotonic() > deadline:
                    return False
                self._changed.wait(_LOOK)
        return True


def read(client: Client, published: Published) -> list[Event]:
    """A client's events up to those that were published. That calls its callbacks, which may close it."""
    events = []
    while client._open:
        arrived = _covers(client._seen, published)
        if event := client.receive(wait=0 if arrived else _BRIEFLY):
            events.append(event)
        elif arrived:
            break
    return events


def _covers(seen: Published, published: Published) -> bool:
    return all(seq >= published.get(topic, 0) for topic, seq in seen.items())
