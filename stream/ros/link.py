"""The node's three sockets to the service. It passes messages on as they are, so it needs less than a Client does."""

import uuid
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from time import monotonic

import zmq

from .. import protocol
from ..clocks import PeerClock
from ..connection import Closeable, connect
from ..protocol import COMMANDS, EVENTS, FRAMES, HOST, ON_DEMAND, TOPICS, WELCOME, Message, ServiceError, ServiceTimeout
from ..server.waker import Waker

_BURST = 100  # events that are read before commands and frames have a turn
_PATIENCE = 30.0  # seconds for which `catch_up` waits


class Link(Closeable):
    """It never waits for the service, but in `wait` and `catch_up`. Other threads may only call `waker.wake`."""

    def __init__(self, port: int, host: str = HOST, keys: str | Path | None = None) -> None:
        self._address, self._clock, self._demanded, context = (host, port), PeerClock(), set[str](), zmq.Context()
        self._marks: set[bytes] = set()  # what `catch_up` is waiting for
        with ExitStack() as resources:
            resources.callback(context.destroy)
            self.waker = resources.enter_context(closing(Waker()))
            self._commands = connect(context, zmq.DEALER, host, port, COMMANDS, keys)
            self._frames = connect(context, zmq.PUSH, host, port, FRAMES, keys)
            self._events = connect(context, zmq.SUB, host, port, EVENTS, keys)
            self._resources = resources.pop_all()
        for topic in TOPICS.keys() - ON_DEMAND:
            self._events.subscribe(topic)
        self._poller = zmq.Poller()
        for each in (self._events, self._commands, self.waker.fileno()):
            self._poller.register(each, zmq.POLLIN)

    def demand(self, topics: Collection[str]) -> None:
        """Of the topics that the service makes only on demand, have these."""
        wanted = set(ON_DEMAND).intersection(topics)
        for topic in wanted ^ self._demanded:
            (self._events.subscribe if topic in wanted else self._events.unsubscribe)(topic)
        self._demanded = wanted

    def wait(self, seconds: float) -> bool:
        """Whether there is something to read, or a wake, within that time."""
        ready = dict(self._poller.poll(round(1000 * seconds)))
        if self.waker.fileno() in ready:
            self.waker.drain()
        return bool(ready)

    def events(self) -> Iterator[Message]:
        """Some of those that are waiting, each with its `topic`, its `age` until now, and no `clock`."""
        for topic, body in self._waiting(self._events):
            if (name := topic.decode()) in TOPICS:
                event, now = {"topic": name, **protocol.decode_answer(body)}, monotonic()
                self._clock.note(clock := event.pop("clock"), now)
                event["age"] = round(event["age"] + self._clock.since(clock, now), 6)
                yield event

    def replies(self) -> Iterator[tuple[str, Message]]:
        """Some of those that are waiting, each with the tag of its command."""
        return ((tag.decode(), protocol.decode_answer(body)) for tag, body in self._waiting(self._commands))

    def send_command(self, tag: str, data: bytes) -> None:
        _send(self._commands, tag.encode(), data)

    def send_frame(self, data: bytes) -> None:
        _send(self._frames, data)

    def catch_up(self) -> Iterator[None]:
        """Yields for events and replies to be read, until the service has read our commands and we its events."""
        mark, deadline = WELCOME + uuid.uuid4().hex.encode(), monotonic() + _PATIENCE
        _send(self._commands, mark, protocol.encode({"op": "state"}))
        yield from self._until(mark, deadline)
        self._events.subscribe(mark)
        yield from self._until(mark, deadline)
        self._events.unsubscribe(mark)

    def _until(self, mark: bytes, deadline: float) -> Iterator[None]:
        self._marks.add(mark)
        while mark in self._marks:
            if not self.wait(max(deadline - monotonic(), 0)):
                raise ServiceTimeout(*self._address, _PATIENCE)
            yield

    def _waiting(self, socket: zmq.Socket) -> Iterator[tuple[bytes, bytes]]:
        for _ in range(_BURST):
            try:
                first, body = socket.recv(zmq.NOBLOCK), socket.recv()
            except zmq.Again:
                return
            if first in self._marks:
                self._marks.remove(first)
            else:
                yield first, body


def _send(socket: zmq.Socket, *parts: bytes) -> None:
    try:
        socket.send_multipart(parts, zmq.NOBLOCK)
    except zmq.Again:
        raise ServiceError("the service is taking no more", "busy") from None
