"""The service's XPUB socket: numbers what it publishes, and knows what is subscribed to."""

import uuid

import zmq

from ..models.events import Event
from .protocol import TOPICS, WELCOME, encode, encode_event

_MORE = int(zmq.SNDMORE)  # pyzmq's enum flags are slow for the per-frame path


class Publisher:
    """`published` is each topic's latest `seq`; `wanted` holds the topics that have a subscriber."""

    def __init__(self, socket: zmq.Socket) -> None:
        self.instance = uuid.uuid4().hex[:16]
        self.published = dict.fromkeys(TOPICS, 0)
        self.wanted: set[str] = set()
        self._socket = socket
        self._prefixes: set[bytes] = set()

    def publish(self, event: Event) -> None:
        """Send an event to its subscribers. It never waits: one who is too far behind misses it, and sees a gap."""
        topic = event.topic
        self.published[topic] = seq = self.published[topic] + 1
        body = encode_event(event, seq, self.instance)
        self._socket.send(topic.encode(), _MORE)
        self._socket.send(body)

    def read_subscription(self) -> None:
        """Take one notice from the socket, which tells of a prefix's first subscriber and of its last one leaving."""
        notice = self._socket.recv()
        action, prefix = notice[:1], notice[1:]
        if action == b"\x01" and prefix.startswith(WELCOME):
            welcome = {"seq": 1, "instance": self.instance, "published": self.published}
            self._socket.send_multipart([prefix, encode(welcome)])
        elif matched := {topic for topic in TOPICS if topic.encode().startswith(prefix)}:
            if action == b"\x01":
                self._prefixes.add(prefix)
                self.wanted |= matched
            elif action == b"\x00":
                self._prefixes.discard(prefix)
                self.wanted = {topic for topic in TOPICS if topic.encode().startswith(tuple(self._prefixes))}
