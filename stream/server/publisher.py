"""The service's XPUB socket: numbers what it publishes, and knows what is subscribed to."""

import uuid
from collections import deque
from collections.abc import Callable, Iterable
from time import monotonic, sleep

import zmq

from ...models.events import Episode, Event, Pointing
from ..protocol import TOPICS, WELCOME, encode, encode_event, event_fields
from . import history
from .peers import Connection, PingingPeers, descriptor

_FIRST = int(zmq.SNDMORE | zmq.NOBLOCK)  # pyzmq's enum flags are slow for the per-frame path
RETRY_MS = 2  # ZeroMQ cannot tell when an XPUB's subscriber has room again, so we ask this often


class Publisher:
    """`published` is each topic's latest `seq`; `wanted` holds the topics that have a subscriber. Only those
    are encoded.

    Events added to `held` leave on `release`: a burst costs ZeroMQ far less than the same events one by one.
    It never waits. A subscriber who falls too far behind counts in `stalls`, misses events and sees a gap, unless we
    are `lossless`: then they stay held until there is room, and the service should take no frames meanwhile.
    """

    def __init__(self, socket: zmq.Socket, lossless: bool = False, past: history.History | None = None) -> None:
        self.instance = uuid.uuid4().hex[:16]
        self.published = dict.fromkeys(TOPICS, 0)
        self.wanted: set[str] = set()
        self.held: deque[Event | bytes] = deque()  # bytes are the topic of a welcome
        self.stalls = 0
        self.peers = PingingPeers(patient=lossless)
        self.replays: set[str] = set()  # the sensors whose frames come faster than their clocks run
        self.on_publish: Callable[[Iterable[Event | bytes]], None] = lambda events: None  # for what no frame caused
        self._socket, self._lossless, self._past = socket, lossless, past
        self._prefixes: set[bytes] = set()
        self._open: dict[int, Episode] = {}  # by id, as far as events have been sent
        socket.set(zmq.XPUB_NODROP, True)

    def publish(self, *events: Event | bytes) -> None:
        """Send events to their subscribers, after any that are held."""
        self.on_publish(events)
        self.held += events
        self.release()

    def release(self, patience: float = 0.0) -> None:
        """Send as much of what is held as there is room for within so many seconds."""
        deadline = monotonic() + patience
        while self.held:
            if self._send(self.held[0]):
                self.held.popleft()
            elif monotonic() < deadline:
                sleep(RETRY_MS / 1000)
            else:
                return

    def read_subscription(self) -> None:
        """Take one notice from the socket, which tells of a prefix's first subscriber and of its last one leaving."""
        notice = self._socket.recv(copy=False)
        action, prefix = notice.bytes[:1], notice.bytes[1:]
        if action == b"\x01" and prefix.startswith(WELCOME):
            peer, named, _ = prefix.removeprefix(WELCOME).partition(b"/")
            if named:
                self.peers.carries(peer.decode(errors="replace"), Connection(descriptor(notice)))
            self.publish(prefix)
        elif action in (b"\x00", b"\x01") and any(topic.encode().startswith(prefix) for topic in TOPICS):
            self._prefixes = self._prefixes | {prefix} if action == b"\x01" else self._prefixes - {prefix}
            self.wanted = {topic for topic in TOPICS if topic.encode().startswith(tuple(self._prefixes))}

    def _send(self, event: Event | bytes) -> bool:
        if isinstance(event, bytes):
            known = {"published": self.published, "episodes": [event_fields(each) for each in self._open.values()]}
            about = {"instance": self.instance, "clock": monotonic(), "lossless": self._lossless}
            return self._offer(event, encode({"seq": 1, **about, **known}))
        topic = event.topic
        seq = self.published[topic] + 1
        replay = isinstance(event, (Episode, Pointing)) and (self._lossless or event.sensor in self.replays)
        sent = topic not in self.wanted or self._offer(topic.encode(), encode_event(event, seq, self.instance, replay))
        if sent:
            self.published[topic] = seq
            if topic in history.TOPICS:
                self._remember(event, seq, replay)
        return sent

    def _remember(self, event: Event, seq: int, replay: bool) -> None:
        if self._past is not None:
            self._past.add(event, seq, self.instance, replay)
        if isinstance(event, Episode) and event.state == "started":
            self._open[event.id] = event
        elif isinstance(event, Episode):
            self._open.pop(event.id, None)

    def _offer(self, topic: bytes, body: bytes) -> bool:
        try:
            self._socket.send(topic, _FIRST)
        except zmq.Again:
            if self._lossless:
                return False
            self.stalls += 1
            self._socket.set(zmq.XPUB_NODROP, False)  # ZeroMQ then passes that subscriber over until it has room
            self._socket.send(topic, _FIRST)
            self._socket.set(zmq.XPUB_NODROP, True)
        self._socket.send(body)  # ZeroMQ counts whole messages, so where there was room for one part there is for both
        return True
