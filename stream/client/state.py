"""What a client knows and decides, without any socket: its gaps, callbacks, open episodes and commands under way.

A transport passes on the messages that arrive, and sends those that it is given.
"""

import math
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ...models.events import Activity, ClusterChange, Episode, Event
from ...models.teaching.interface import Teaching
from ...models.validation import unexpected
from .. import protocol
from ..events import End, Gap, Restart, Status
from ..protocol import ON_DEMAND, TOPICS, WELCOME, Message, ServiceError
from ..server import history

# Always received, though handed on only if asked for: they drive the heartbeat, the callbacks and `until_end`.
_NEEDED = {Status.topic, Episode.topic, ClusterChange.topic, End.topic}

PATIENCE = 120.0  # seconds for which teaching may go on beyond the timeout, while the service shows that it is there
_MOST_MISSED = 1_000  # ranges that wait for `missed`


class MissedRange(NamedTuple):
    """The events of a topic after `seq` of one instance, up to and with `last_seq` of the same or a later one."""

    topic: str
    instance: str | None
    seq: int
    last_instance: str | None
    last_seq: int

    def query(self) -> Message:
        """The arguments of a `history` command whose events begin with these."""
        return {"topics": [self.topic, Restart.topic], "instance": self.instance, "published": {self.topic: self.seq}}

    def within(self, events: Iterable[Message]) -> Iterator[Message]:
        """Those of that command's events that were missed."""
        in_last_run = self.instance == self.last_instance
        for each in events:
            was_in_last_run, in_last_run = in_last_run, each["instance"] == self.last_instance
            if was_in_last_run and not in_last_run:
                return
            if each["topic"] == self.topic:
                if in_last_run and each["seq"] > self.last_seq:
                    return
                yield each


class _Callback(NamedTuple):
    state: str
    activities: list[str | int]  # the one that was given, then each cluster that the one before it was merged into
    call: Callable[[Episode], object]


class Subscriber:
    """The base of a client. It turns the service's messages into events, and calls the callbacks for them."""

    def __init__(self, topics: Iterable[str] | None) -> None:
        usual = frozenset(TOPICS).difference(ON_DEMAND)
        self.topics = usual if topics is None else frozenset([topics] if isinstance(topics, str) else topics)
        if unknown := self.topics.difference(TOPICS):
            raise unexpected("topics", f"any of {', '.join(TOPICS)}", sorted(unknown))
        self.instance: str | None = None  # None until the service has welcomed us
        self._welcome = WELCOME + uuid.uuid4().hex.encode()
        self._seen = dict.fromkeys(self.topics | _NEEDED, 0)
        self._prefixes = [*map(str.encode, self._seen), self._welcome]  # in order: the welcome proves all have landed
        self._ready: deque[Event] = deque()
        self._missed: deque[MissedRange] = deque(maxlen=_MOST_MISSED)
        self._callbacks: list[_Callback] = []
        self._open: dict[int, Episode] = {}  # by id
        self._times: dict[str, float] = {}  # the latest that was heard of each stream

    def on_start(self, activity: str | int, callback: Callable[[Episode], object]) -> None:
        """Call back once for each episode of an activity, given by name or cluster id, when it starts.

        Callbacks run while events are read. A cluster id follows its cluster through merges, and back if one is undone.
        """
        self._callbacks.append(_Callback("started", [activity], callback))

    def on_end(self, activity: str | int, callback: Callable[[Episode], object]) -> None:
        """As `on_start`, when the episode ends."""
        self._callbacks.append(_Callback("ended", [activity], callback))

    def _take(self, name: bytes, body: bytes) -> None:
        """Take one message, and queue its event after any restart or gap that it reveals."""
        topic, message = name.decode(), protocol.decode_answer(body)
        if self.instance is None:
            if name == self._welcome:
                self.instance = message["instance"]
                self._seen = {topic: message["published"].get(topic, 0) for topic in self._seen}
            return
        if message["instance"] != self.instance:
            self._restart(message["instance"])
        for other, seq in message.get("published", {}).items():
            self._catch_up(other, seq)
        if topic in self._seen:  # ZeroMQ matches by prefix, so other topics may arrive too
            self._catch_up(topic, message["seq"] - 1)
            self._seen[topic] = message["seq"]
            self._ready.append(event := protocol.build_event(TOPICS[topic], message))
            self._follow_episodes(event)

    def _pop(self) -> Event:
        """The next queued event, once its callbacks have run."""
        event = self._ready.popleft()
        if isinstance(event, Episode):
            for state, activities, call in self._callbacks:
                if state == event.state and (event.cluster in activities or event.name in activities):
                    call(event)
        elif isinstance(event, ClusterChange) and event.change in ("merged", "restored"):
            for _, activities, _ in self._callbacks:
                if event.cluster in activities:
                    activities[activities.index(event.cluster) + 1 :] = [] if event.into is None else [event.into]
        return event

    def _asked_for(self, event: Event) -> bool:
        return event.topic in self.topics or isinstance(event, Gap | Restart)

    def _follow_episodes(self, event: Event) -> None:
        if isinstance(event, Activity | Episode):
            self._times[event.sensor] = event.time
        elif isinstance(event, End):
            self._times.pop(event.sensor, None)
        if isinstance(event, Episode) and event.state == "started":
            self._open[event.id] = event
        elif isinstance(event, Episode):
            self._open.pop(event.id, None)

    def _restart(self, instance: str) -> None:
        for topic in self._seen:
            self._note_missed(topic, instance, 0)
        for start in self._open.values():
            last = self._times.get(start.sensor, start.time)
            self._ready.append(replace(start, state="ended", reason="restart", time=last, utc=time.time()))
        self._ready.append(Restart(instance))
        self.instance, self._seen, self._open, self._times = instance, dict.fromkeys(self._seen, 0), {}, {}

    def _catch_up(self, topic: str, seq: int) -> None:
        """Everything up to `seq` should have arrived by now."""
        if topic in self._seen and seq > self._seen[topic]:
            if self._wanted(topic):
                self._ready.append(Gap(topic, seq - self._seen[topic]))
            self._note_missed(topic, self.instance, seq)
            self._seen[topic] = seq

    def _wanted(self, topic: str) -> bool:
        return topic in self.topics or (topic == Episode.topic and bool(self._callbacks))

    def _note_missed(self, topic: str, instance: str | None, seq: int) -> None:
        if topic in history.TOPICS and self._wanted(topic):
            self._missed.append(MissedRange(topic, self.instance, self._seen[topic], instance, seq))


class Request:
    """One command on a DEALER. It has timed out once the `deadline` has passed; times are on any one steady clock.

    Teaching may take PATIENCE seconds longer, for as long as the service answers the `status` probes that fall `due`.
    """

    def __init__(self, op: str, arguments: Message, timeout: float, now: float) -> None:
        if arguments.get("request_id") is None:
            arguments = arguments | {"request_id": uuid.uuid4().hex}
        self._body = protocol.encode({"op": op, **arguments})
        self._tag, self._probe_tag = uuid.uuid4().bytes, uuid.uuid4().bytes
        self._patient = op in ("history", "keep") or (isinstance(op, str) and op in vars(Teaching))
        self._timeout, self._sent, self._probed = timeout, math.inf, now
        self.due, self.deadline, self._last_deadline = now, now + timeout, now + timeout + PATIENCE

    def outgoing(self, now: float) -> list[bytes]:
        """The message that is `due`: first the command, and after it probes."""
        self.due = now + self._timeout / 3 if self._patient else math.inf
        if self._sent == math.inf:
            self._sent = now
            return [self._tag, b"", self._body]
        self._probed = now
        return [self._probe_tag, b"", protocol.encode({"op": "status"})]

    def take(self, parts: list[bytes], now: float) -> Message | None:
        """The reply, if this message is it. It may also be the late answer to a command that timed out."""
        tag, message = parts[0], protocol.decode_answer(parts[-1])
        if tag == self._probe_tag:
            self.deadline = min(now + self._timeout, self._last_deadline)
            if message["uptime"] < 0.99 * (self._probed - self._sent):  # two hosts' clocks may drift
                raise ServiceError("the service restarted before it answered; look whether it did as told", "lost")
        elif tag == self._tag and not message["ok"]:
            raise ServiceError(message["error"], message["code"])
        return message if tag == self._tag else None
