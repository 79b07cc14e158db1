"""What a client knows and decides, without any socket: its gaps, callbacks and link.

A transport passes on the messages that arrive, and sends those that it is given.
"""

import difflib
import logging
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from time import monotonic
from typing import Any, ClassVar, NamedTuple

from ...models.events import AlarmKind, Anomaly, ClusterChange, Episode, Event, Pointing
from ...models.validation import converted, unexpected
from .. import protocol
from ..clocks import PeerClock
from ..events import End, Gap, Restart, Status
from ..protocol import MAX_BACKLOG, ON_DEMAND, TOPICS, WELCOME, Message
from ..server import history
from .episodes import OpenEpisodes, name_key
from .missed import Missed, MissedRange

log = logging.getLogger(__name__)

# Always received, though handed on only if asked for: they drive the heartbeat, the callbacks and `until_end`.
_NEEDED = {Status.topic, Episode.topic, Pointing.topic, Anomaly.topic, ClusterChange.topic, End.topic}

MAX_AGE = 1.0  # seconds, past which a start or a pointing calls no callback
_REMEMBERED = 1_000  # places of missed events that wait to be fetched, and ends that must not be told again


class _Callback(NamedTuple):
    when: str  # an Episode's state, or the topic of Pointing
    activities: list[str | int]  # the one that was given, then each cluster that the one before it was merged into
    call: Callable[[Any], object]


@dataclass(slots=True)
class _Notice(Event):
    """For callbacks alone: the link was "lost" or "restored", or episodes can no longer be followed."""

    topic: ClassVar[str] = "notice"
    link: str | None
    ends: list[Episode]


class _Queued(NamedTuple):
    """An event whose age was right when the `clock` of the service's host had this `reading`."""

    event: Event
    clock: PeerClock | None = None
    reading: float = 0.0
    replay: bool = False
    handed_over: bool = False  # by `missed`


class Subscriber:
    """The base of a client. It turns the service's messages into events, and calls the callbacks for them."""

    def __init__(self, topics: Iterable[str] | None, max_age: float = MAX_AGE) -> None:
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
        self._seen = dict.fromkeys(self.topics | _NEEDED, 0)
        self._prefixes = [*map(str.encode, self._seen), self._welcome]  # in order: the welcome proves all have landed
        self._ready: deque[_Queued] = deque()
        self._unfetched: deque[Missed] = deque(maxlen=_REMEMBERED)  # tried again with the next status
        self._over: deque[tuple[int, float]] = deque(maxlen=_REMEMBERED)  # id and start, of ends that came out of turn
        self._clock, self._lossless = PeerClock(), False
        self._callbacks: list[_Callback] = []
        self._link_callbacks: list[tuple[str, Callable[[], object]]] = []
        self._alarm_callbacks: list[tuple[str, str | None, Callable[[Anomaly], object]]] = []  # by state and kind
        self._episodes = OpenEpisodes()
        self._linked = True
        self._current = False  # whether `_episodes` is up to date, which a welcome makes it
        self._welcome_due = False  # whether the transport should ask for another
        self._disconnected: set[int] = set()  # episodes whose callbacks have had that end
        self._checked: set[str] = set()  # names that were looked up
        self._on_idle: Callable[[], None] = lambda: None  # a rehearsal's; called when all that has arrived is handled

    def on_start(self, activity: str | int, callback: Callable[[Episode], object]) -> None:
        """Call back once for each episode of an activity, given by name or cluster id, when it starts.

        Callbacks run while events are read, whatever the client's `topics`. A cluster id follows its cluster through
        merges, and back if one is undone. A name that the service does not know gives a warning. An episode that had
        started before the client connected calls nothing: ask `held` or `open_episodes`. Nor does a start that is more
        than `max_age` seconds old when it is read, unless it comes from a fast replay or a lossless service.
        """
        self._callbacks.append(_Callback("started", [self._looked_up(activity)], callback))

    def on_end(self, activity: str | int, callback: Callable[[Episode], object]) -> None:
        """As `on_start`, when the episode ends. Its `released` tells whether the person was seen to stop.

        A lost link ends it as `disconnected`. If it then proves to have gone on, its real end calls back too.
        """
        self._callbacks.append(_Callback("ended", [self._looked_up(activity)], callback))

    def on_point(self, activity: str | int, callback: Callable[[Pointing], object]) -> None:
        """As `on_start`, when an arm that is held out settles during a named episode, and if it settles elsewhere."""
        self._callbacks.append(_Callback(Pointing.topic, [self._looked_up(activity)], callback))

    def on_alarm(
        self, callback: Callable[[Anomaly], object], *, kind: AlarmKind | None = None,
        ended: Callable[[Anomaly], object] | None = None,
    ) -> None:  # fmt: skip
        """Call back once for each alarm, or each of one `kind`, when it starts; and call `ended` when it ends.

        No alarm is too old for its callback, and one that was missed calls it late. For those from before the client
        connected, ask `open_alarms` or `alarms`.
        """
        kind = converted("kind", kind, AlarmKind | None)
        self._alarm_callbacks += [
            (when, kind, call) for when, call in (("started", callback), ("ended", ended)) if call
        ]

    def on_link(
        self, *, lost: Callable[[], object] | None = None, restored: Callable[[], object] | None = None
    ) -> None:
        """Call back when the service has been silent for three seconds or has restarted, and when it is heard again.

        From then on, reading events waits through silence, and does not raise ServiceTimeout.
        """
        self._link_callbacks += [(link, call) for link, call in (("lost", lost), ("restored", restored)) if call]

    def _names(self) -> list[str] | None:
        """Those that the service knows, if the transport can find out."""
        raise NotImplementedError

    def _fetch(self, missed: Missed) -> list[Message] | None:
        """Those events of the history, if the transport can get them now."""
        raise NotImplementedError

    def _compare_clocks(self) -> None:
        """Correct `_clock` by a round trip, if the transport can make one."""
        raise NotImplementedError

    def _looked_up(self, activity: str | int) -> str | int:
        """What events are matched by. An unknown name may yet be taught, so it is only warned of, once."""
        if not isinstance(activity, str):
            return activity
        if (key := name_key(activity)) not in self._checked:
            self._checked.add(key)
            names = self._names()
            if names is not None and key not in (known := {name_key(name): name for name in names}):
                like = "".join(f" Did you mean {known[near]!r}?" for near in difflib.get_close_matches(key, known, 1))
                message = f"No activity is named {activity!r}, so it cannot start until it is taught.{like}"
                warnings.warn(message, stacklevel=3)
        return key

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
        for other, seq in message.get("published", {}).items() if room else ():
            self._catch_up(other, seq)
        if name == self._welcome:
            self._take_welcome(message)
        elif topic in self._seen:  # ZeroMQ matches by prefix, so other topics may arrive too
            event = protocol.build_event(TOPICS[topic], message)
            if room:
                self._catch_up(topic, message["seq"] - 1)
                self._seen[topic] = message["seq"]
                clock = self._clock if "clock" in message else None
                self._ready.append(_Queued(event, clock, message.get("clock", 0.0), message.get("replay", False)))
            while room and topic == Status.topic and self._unfetched:
                self._queue(self._unfetched.popleft())
            self._episodes.take(event)
            self._welcome_due |= topic == Status.topic and not self._current

    def _queue(self, event: Event) -> None:
        self._ready.append(_Queued(event))

    def _take_welcome(self, message: Message) -> None:
        self._lossless = message.get("lossless", False)
        starts = [protocol.build_event(Episode, each) for each in message.get("episodes", ())]
        ends = self._episodes.replace_all(starts)
        if ends or not self._linked:
            self._queue(_Notice(None if self._linked else "restored", ends))
        self._linked, self._current, self._welcome_due = True, True, False

    def _lose_link(self, ends: list[Episode]) -> None:
        if self._linked:
            self._queue(_Notice("lost", ends))
        self._linked = self._current = False

    def _pop(self) -> Event | None:
        """The next queued event, once its callbacks have run; or None if it is not for the program to read."""
        event, clock, reading, replay, handed_over = self._ready.popleft()
        perishable = not replay and (isinstance(event, Pointing) or _is_start(event))
        if clock is not None:
            if perishable and clock is self._clock and clock.since(reading, monotonic()) > self.max_age:
                self._compare_clocks()
            event.age += clock.since(reading, monotonic())
        if isinstance(event, Missed):
            self._recover(event)
        elif isinstance(event, Episode | Pointing):
            self._call_back(event, stale=perishable and event.age > self.max_age)
        elif isinstance(event, Anomaly):
            for when, kind, call in self._alarm_callbacks:
                if when == event.state and kind in (None, event.kind):
                    call(event)
        elif isinstance(event, _Notice):
            self._give_notice(event)
        elif isinstance(event, Restart):
            self._disconnected.clear()
        elif isinstance(event, ClusterChange) and event.change in ("merged", "restored"):
            self._follow_merge(event)
        return None if handed_over else event

    def _give_notice(self, notice: _Notice) -> None:
        for link, call in self._link_callbacks:
            if link == notice.link:
                call()
        for end in notice.ends:
            if (end.id, end.start) not in self._over:
                self._call_back(end)

    def _recover(self, missed: Missed) -> None:
        """Put missed events at the head of the queue, or else keep their place for another try."""
        if (messages := self._fetch(missed)) is None:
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

    def _call_back(self, event: Episode | Pointing, stale: bool = False) -> None:
        if isinstance(event, Episode) and event.state == "ended":
            if event.id in self._disconnected and event.reason in ("disconnected", "restart"):
                return
            (self._disconnected.add if event.reason == "disconnected" else self._disconnected.discard)(event.id)
        now, name = event.state if isinstance(event, Episode) else event.topic, event.name and name_key(event.name)
        for when, activities, call in self._callbacks:
            if when == now and (event.cluster in activities or name in activities):
                if stale:
                    log.warning("no callback for %s, which is %.1f s old", event.name or event.cluster, event.age)
                    return
                call(event)

    def _follow_merge(self, change: ClusterChange) -> None:
        for _, activities, _ in self._callbacks:
            if change.cluster in activities:
                activities[activities.index(change.cluster) + 1 :] = [] if change.into is None else [change.into]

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
        self._compare_clocks()

    def _catch_up(self, topic: str, seq: int) -> None:
        """Everything up to `seq` should have arrived by now."""
        if topic in self._seen and seq > self._seen[topic]:
            if self._wanted(topic):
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


def _is_start(event: Event) -> bool:
    return isinstance(event, Episode) and event.state == "started"
