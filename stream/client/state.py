"""What a client knows and decides, without any socket: its queue of events, its gaps and its link."""

import uuid
from collections import deque
from collections.abc import Callable, Iterable
from time import monotonic
from typing import NamedTuple

from ...models.events import Anomaly, ClusterChange, Episode, Event, Pointing, Presence
from ...models.validation import unexpected
from .. import protocol
from ..clocks import PeerClock
from ..events import End, Gap, Restart, Status
from ..protocol import MAX_BACKLOG, ON_DEMAND, TOPICS, WELCOME, Message
from ..server import history
from .callbacks import Callbacks, Due, Notice
from .episodes import OpenEpisodes
from .missed import Missed, MissedRange
from .newest import STATES, Newest

# Always received, though handed on only if asked for: they drive the heartbeat, the callbacks and `until_end`.
_NEEDED = {Status.topic, Episode.topic, Pointing.topic, Anomaly.topic, ClusterChange.topic, End.topic}

MAX_AGE = 1.0  # seconds, past which a start or a pointing calls no callback
_REMEMBERED = 1_000  # places of missed events that wait to be fetched, and ends that must not be told again


class _Queued(NamedTuple):
    """An event whose age was right when the `clock` of the service's host had this `reading`."""

    event: Event
    clock: PeerClock | None = None
    reading: float = 0.0
    replay: bool = False
    handed_over: bool = False  # by `missed`


class Subscriber(Callbacks):
    """Turns the service's messages into events, and keeps them until they are read."""

    def __init__(self, topics: Iterable[str] | None, max_age: float, newest: bool) -> None:
        super().__init__()
        if not max_age > 0:
            raise unexpected("max_age", "seconds above 0", max_age)
        self.max_age = max_age
        usual = frozenset(TOPICS).difference(ON_DEMAND)
        self.topics = usual if topics is None else frozenset([topics] if isinstance(topics, str) else topics)
        if unknown := self.topics.difference(TOPICS):
            raise unexpected("topics", f"any of {', '.join(TOPICS)}", sorted(unknown))
        self.instance: str | None = None  # None until the service has welcomed us
        self._id = uuid.uuid4().hex
        self._welcome = new_welcome(self._id)
        self._states = STATES if newest else frozenset()  # the topics of which only the newest is kept
        self._seen = dict.fromkeys(self.topics | _NEEDED | ({Presence.topic} if newest else set()), 0)
        self._prefixes = [*map(str.encode, self._seen), self._welcome]  # in order: the welcome proves all have landed
        self._ready: deque[_Queued] = deque()
        self._newest: Newest[_Queued] = Newest()  # read after all that is `_ready`
        self._behind = False  # whether those must wait for a welcome, which shows if newer ones were lost
        self._unfetched: deque[Missed] = deque(maxlen=_REMEMBERED)  # tried again with the next status
        self._over: deque[tuple[int, float]] = deque(maxlen=_REMEMBERED)  # id and start, of ends that came out of turn
        self._clock, self._lossless = PeerClock(), False
        self._episodes = OpenEpisodes()
        self._linked = True
        self._current = False  # whether `_episodes` is up to date, which a welcome makes it
        self._welcome_due = False  # whether the transport should ask for another
        self._on_idle: Callable[[], None] = lambda: None  # a rehearsal's; called when all that has arrived is handled

    def _take(self, name: bytes, body: bytes) -> None:
        """Take one message, and queue its event after any restart or gap that it reveals.

        If the queue is full, since only `held` is reading, the event is followed but not kept, and so becomes a Gap.
        """
        topic, message = name.decode(), protocol.decode_answer(body)
        if self.instance is None:
            if name != self._welcome:
                return
            self.instance = message["instance"]
            self._seen = {topic: message["published"].get(topic, 0) for topic in self._seen}
        if message["instance"] != self.instance:
            self._restart(message["instance"])
        if "clock" in message:
            self._clock.note(message["clock"], monotonic())
        room = len(self._ready) < MAX_BACKLOG
        for other, seq in message.get("published", {}).items():
            if room or other in self._states:
                self._catch_up(other, seq)
        if name == self._welcome:
            self._take_welcome(message)
        elif topic in self._seen:  # ZeroMQ matches by prefix, so other topics may arrive too
            self._take_event(protocol.build_event(TOPICS[topic], message), message, room)

    def _take_event(self, event: Event, message: Message, room: bool) -> None:
        topic, clock = event.topic, self._clock if "clock" in message else None
        queued = _Queued(event, clock, message.get("clock", 0.0), message.get("replay", False))
        if room or topic in self._states:
            self._catch_up(topic, message["seq"] - 1)
            self._seen[topic] = message["seq"]
            if topic not in self._states:
                self._ready.append(queued)
            elif topic in self.topics:
                self._newest.put(event, queued)
        while room and topic == Status.topic and self._unfetched:
            self._queue(self._unfetched.popleft())
        self._episodes.take(event)
        self._newest.follow(event)
        self._welcome_due |= topic == Status.topic and not self._current

    def _queue(self, event: Event) -> None:
        self._ready.append(_Queued(event))

    def _take_welcome(self, message: Message) -> None:
        self._lossless = message.get("lossless", False)
        starts = [protocol.build_event(Episode, each) for each in message.get("episodes", ())]
        ends = self._episodes.replace_all(starts)
        if ends or not self._linked:
            self._queue(Notice(None if self._linked else "restored", ends))
        self._linked, self._current, self._welcome_due, self._behind = True, True, False, False

    def _fall_behind(self) -> None:
        """The socket's queue may have been full. ZeroMQ then keeps the oldest messages, and drops the newest."""
        if self._states and not self._lossless:
            self._behind, self._current, self._welcome_due = True, False, True

    def _lose_link(self, ends: list[Episode]) -> None:
        if self._linked:
            self._queue(Notice("lost", ends))
        self._linked = self._current = False
        self._newest.clear()

    def _doubts_clock(self) -> bool:
        """Whether a round trip should correct `_clock` before the next event is judged by it."""
        event, clock, reading, replay, _ = self._ready[0]
        late = clock is self._clock and self._clock.since(reading, monotonic()) > self.max_age
        return isinstance(event, Restart) or (late and _perishable(event, replay))

    def _pop(self) -> tuple[Event | None, list[Due]]:
        """The next event, or None if it has been handed over already; and the callbacks to call before it is read."""
        event, clock, reading, replay, handed_over = self._ready.popleft() if self._ready else self._newest.pop()
        if clock is not None:
            event.age += clock.since(reading, monotonic())
        if isinstance(event, Notice):
            event.ends = [end for end in event.ends if (end.id, end.start) not in self._over]
        due = self._due(event, stale=event.age > self.max_age and _perishable(event, replay))
        return None if handed_over else event, list(due)

    def _recover(self, missed: Missed, messages: list[Message] | None) -> None:
        """Put missed events in their place at the head of the queue, or if there was no answer, try again later."""
        self._ready.popleft()
        if messages is None:
            self._unfetched.append(missed)
            return
        own, now, found = PeerClock(), monotonic(), []
        own.note(now, now)
        for message in messages:
            event = protocol.build_event(history.KINDS[message["topic"]], message)
            if isinstance(event, Episode) and event.state == "ended":
                if (event.id, event.start) in self._over:
                    continue
                self._over.append((event.id, event.start))
                if message["instance"] == self.instance:
                    self._episodes.take_late(event)
            found.append(_Queued(event, own, now, message.get("replay", False), missed.handed_over))
        self._ready.extendleft(reversed(found))

    def _asked_for(self, event: Event) -> bool:
        return event.topic in self.topics or isinstance(event, Gap | Restart)

    def _restart(self, instance: str) -> None:
        ranges = [span for topic in self._seen for span in self._ranges(topic, instance, 0)]
        self._lose_link([])
        for end in self._episodes.ends("restart"):
            self._episodes.take(end)
            self._over.append((end.id, end.start))
            self._queue(end)
        self._queue(Restart(instance))
        self._queue(Missed(ranges))
        self.instance, self._seen = instance, dict.fromkeys(self._seen, 0)
        self._clock = PeerClock()

    def _catch_up(self, topic: str, seq: int) -> None:
        """Everything up to `seq` should have arrived by now."""
        if topic in self._seen and seq > self._seen[topic]:
            self._newest.clear()  # what was missed may have outdated any of them
            if self._wanted(topic) and topic not in self._states:
                self._queue(Gap(topic, seq - self._seen[topic]))
            if ranges := self._ranges(topic, self.instance, seq):
                self._queue(Missed(ranges))
            self._seen[topic] = seq
            if topic == Episode.topic:
                self._current, self._welcome_due = False, True

    def _wanted(self, topic: str) -> bool:
        callbacks = {
            Episode.topic: self._callbacks,
            ClusterChange.topic: self._callbacks,
            Anomaly.topic: self._alarm_callbacks,
        }
        return topic in self.topics or bool(callbacks.get(topic))

    def _ranges(self, topic: str, instance: str | None, seq: int) -> list[MissedRange]:
        kept = topic in history.TOPICS and self._wanted(topic)
        return [MissedRange(topic, self.instance, self._seen[topic], instance, seq)] if kept else []


def new_welcome(peer: str) -> bytes:
    """A topic of its own for a subscriber to be welcomed under."""
    return WELCOME + f"{peer}/{uuid.uuid4().hex}".encode()


def _perishable(event: Event, replay: bool) -> bool:
    return not replay and (isinstance(event, Pointing) or (isinstance(event, Episode) and event.state == "started"))
