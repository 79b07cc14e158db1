"""The Python client: a service's events as typed objects, callbacks for activities, and commands."""

import math
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple, Self

import zmq

from ...device.skeleton import Pose
from ...models.episodes import MOST_FRAMES, Clip, pieces
from ...models.events import Activity, ClusterChange, Episode, Event
from ...models.teaching.interface import Reply, Teaching
from .. import protocol
from ..connection import ServiceError, ServiceTimeout, connect
from ..events import End, Gap, Restart, Status
from ..protocol import HEARTBEAT, HOST, ON_DEMAND, PORT, TOPICS, WELCOME, Message
from ..server import history
from .exchange import exchange, ready

# Always received, though handed on only if asked for: they drive the heartbeat, the callbacks and `until_end`.
_NEEDED = {Status.topic, Episode.topic, ClusterChange.topic, End.topic}

PATIENCE = 120.0  # seconds for which teaching may go on beyond the timeout, while the service shows that it is there
_MOST_HOLES = 1_000  # that wait for `missed`


class _Hole(NamedTuple):
    """The events of a topic after one `seq` of one instance, up to and with a later one."""

    topic: str
    after: tuple[str | None, int]
    through: tuple[str | None, int]


class _Callback(NamedTuple):
    state: str
    activities: set[str | int]
    call: Callable[[Episode], object]


class Client(Teaching):
    """A connection to the service at `port`. Use it from one thread.

        with Client() as client:
            client.on_start("waving", lambda episode: print("hello,", episode.body))
            client.run()

    It is subscribed when the constructor returns, so it gets every later event of its `topics` (by default all but
    `posture` and `skeleton`), or a Gap in place of those that it fell too far behind to get. A service that is silent
    for `timeout` seconds raises ServiceTimeout; if it comes back, the client goes on with a Restart event.
    After a Gap or a Restart, `missed` fetches the episodes and other rare events that it did not get.
    """

    def __init__(
        self, port: int = PORT, host: str = HOST, *, topics: Iterable[str] | None = None, timeout: float = 5.0,
        keys: str | Path | None = None,
    ) -> None:  # fmt: skip
        self.host, self.port, self.timeout = host, port, timeout
        self.topics = _chosen(topics)
        self.instance: str | None = None
        self._seen = dict.fromkeys(self.topics | _NEEDED, 0)
        self._ready: deque[Event] = deque()
        self._holes: deque[_Hole] = deque(maxlen=_MOST_HOLES)
        self._callbacks: list[_Callback] = []
        self._context = zmq.Context()
        try:
            self._commands = connect(self._context, zmq.DEALER, host, port, protocol.COMMANDS, keys)
            self._events = connect(self._context, zmq.SUB, host, port, protocol.EVENTS, keys)
            self._subscribe()
        except BaseException:
            self.close()
            raise
        self._heard = monotonic()

    # Events

    def __iter__(self) -> Iterator[Event]:
        return self.events()

    def events(self, *, until_end: bool = False) -> Iterator[Event]:
        """Each event as it comes: for ever, or until a sensor's stream ends."""
        while event := self._next(math.inf):
            if self._asked_for(event):
                yield event
            if until_end and isinstance(event, End):
                return

    def receive(self, wait: float = 0.0) -> Event | None:
        """The next event, or None if there is none within `wait` seconds: for a program with a loop of its own."""
        deadline = monotonic() + wait
        while (event := self._next(deadline)) and not self._asked_for(event):
            pass
        return event

    def on_start(self, activity: str | int, callback: Callable[[Episode], object]) -> None:
        """Call back once for each episode of an activity, given by name or cluster id, when it starts.

        Callbacks run inside `run`, `events` and `receive`. A cluster id follows its cluster through merges.
        """
        self._callbacks.append(_Callback("started", {activity}, callback))

    def on_end(self, activity: str | int, callback: Callable[[Episode], object]) -> None:
        """As `on_start`, when the episode ends."""
        self._callbacks.append(_Callback("ended", {activity}, callback))

    def run(self, *, until_end: bool = False) -> None:
        """Do nothing but call the callbacks: for ever, or until a sensor's stream ends."""
        for _ in self.events(until_end=until_end):
            pass

    # Commands

    def state(self) -> list[Activity]:
        """What everyone in view is doing now, however many events are still unread."""
        return [protocol.build_event(Activity, body) for body in self.command("state")["bodies"]]

    def status(self) -> Status:
        """The service's health now."""
        return protocol.build_event(Status, self.command("status"))

    def history(
        self, topics: Iterable[str] | None = None, *, since: float | None = None, until: float | None = None
    ) -> list[Event]:
        """Past events, the oldest first, from earlier runs too if the service has a model file. Times are UTC.

        The topics that are kept are `episode`, `novel`, `unusual` and `cluster`, with a `restart` where a run begins.
        """
        listed = None if topics is None else [topics] if isinstance(topics, str) else list(topics)
        return [_past_event(each) for each in self._history(topics=listed, since=since, until=until)]

    def missed(self) -> list[Event]:
        """The events of the `history` that each Gap and Restart so far has stood for: each once, the oldest first.

        They call no callbacks, since it may be too late to react.
        """
        found = {each["number"]: each for hole in self._holes for each in self._filling(hole)}
        self._holes.clear()
        return [_past_event(found[number]) for number in sorted(found)]

    def teach_all(self, examples: Iterable[tuple[str, Clip]]) -> Reply:
        """As `teach`, for many. They go in messages of about 40 seconds of clips, each a step for `undo`."""
        batches: list[list[tuple[str, Clip]]] = [[]]
        for name, piece in ((name, piece) for name, clip in examples for piece in pieces(clip)):
            if sum(len(clip.times) + 3 for _, clip in [*batches[-1], (name, piece)]) > 2.1 * MOST_FRAMES:
                batches.append([])
            batches[-1].append((name, piece))
        replies = [Teaching.teach_all(self, batch) for batch in batches]
        return replies[-1] | {"episodes": [id for reply in replies for id in reply["episodes"]]}

    def freeze(self, frozen: bool = True) -> None:
        """Stop the service's learning, or let it learn again."""
        self.command("freeze", frozen=frozen)

    def pose(self, pose: Pose | None, sensor: str | None = None) -> None:
        """Say where a sensor stands, or every sensor, until said again. It serves the frames that carry no pose."""
        self.command("pose", sensor=sensor, pose=None if pose is None else Pose(*pose)._asdict())

    def command(self, op: str, **arguments: Any) -> Message:
        """Send any command and return its reply, or raise ServiceError. To retry safely, give a `request_id`."""
        request = {"op": op, **arguments}
        if request.get("request_id") is None:
            request["request_id"] = uuid.uuid4().hex
        patient = op == "history" or (isinstance(op, str) and op in vars(Teaching))
        reply = exchange(self._commands, request, self.timeout, PATIENCE if patient else 0)
        if reply is None:
            raise ServiceTimeout(self.host, self.port, self.timeout)
        if not reply["ok"]:
            raise ServiceError(reply["error"], reply["code"])
        return reply

    def close(self) -> None:
        """Disconnect."""
        self._context.destroy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _subscribe(self) -> None:
        """Subscriptions arrive in order, so the answer to the last one proves that all have landed."""
        welcome = WELCOME + uuid.uuid4().hex.encode()
        for prefix in (*map(str.encode, self._seen), welcome):
            self._events.subscribe(prefix)
        deadline = monotonic() + self.timeout
        while ready(self._events, deadline):
            topic, body = self._events.recv_multipart()
            if topic == welcome:
                message = protocol.decode_answer(body)
                self.instance = message["instance"]
                self._seen = {topic: message["published"].get(topic, 0) for topic in self._seen}
                return
        raise ServiceTimeout(self.host, self.port, self.timeout)

    def _history(self, **query: Any) -> Iterator[Message]:
        after = 0
        while after is not None:
            reply = self.command("history", after=after, **query)
            yield from reply["events"]
            after = reply["next"]

    def _filling(self, hole: _Hole) -> Iterator[Message]:
        (run, seq), (last_run, last_seq) = hole.after, hole.through
        for each in self._history(topics=[hole.topic, Restart.topic], instance=run, published={hole.topic: seq}):
            before, run = run, each["instance"]
            if before == last_run != run or (
                each["topic"] == hole.topic and run == last_run and each["seq"] > last_seq
            ):
                return
            if each["topic"] == hole.topic:
                yield each

    def _asked_for(self, event: Event) -> bool:
        return event.topic in self.topics or isinstance(event, Gap | Restart)

    def _next(self, deadline: float) -> Event | None:
        while not self._ready:
            overdue = self._heard + HEARTBEAT + self.timeout
            if ready(self._events, min(deadline, overdue)):
                self._heard = monotonic()
                self._read()
            elif overdue <= deadline:
                self._heard = monotonic()
                raise ServiceTimeout(self.host, self.port, self.timeout)
            else:
                return None
        event = self._ready.popleft()
        self._call_back(event)
        return event

    def _read(self) -> None:
        """Take one message, and queue its event after any restart or gap that it reveals."""
        name, body = self._events.recv_multipart()
        topic, message = name.decode(), protocol.decode_answer(body)
        if message["instance"] != self.instance:
            for each in self._seen:
                self._note_hole(each, message["instance"], 0)
            self.instance, self._seen = message["instance"], dict.fromkeys(self._seen, 0)
            self._ready.append(Restart(message["instance"]))
        for other, seq in message.get("published", {}).items():
            self._catch_up(other, seq)
        if topic in self._seen:  # ZeroMQ matches by prefix, so other topics may arrive too
            self._catch_up(topic, message["seq"] - 1)
            self._seen[topic] = message["seq"]
            self._ready.append(protocol.build_event(TOPICS[topic], message))

    def _catch_up(self, topic: str, seq: int) -> None:
        """Everything up to `seq` should have arrived by now."""
        if topic in self._seen and seq > self._seen[topic]:
            if self._wanted(topic):
                self._ready.append(Gap(topic, seq - self._seen[topic]))
            self._note_hole(topic, self.instance, seq)
            self._seen[topic] = seq

    def _wanted(self, topic: str) -> bool:
        return topic in self.topics or (topic == Episode.topic and bool(self._callbacks))

    def _note_hole(self, topic: str, instance: str | None, seq: int) -> None:
        if topic in history.TOPICS and self._wanted(topic):
            self._holes.append(_Hole(topic, (self.instance, self._seen[topic]), (instance, seq)))

    def _call_back(self, event: Event) -> None:
        if isinstance(event, Episode):
            for callback in self._callbacks:
                if callback.state == event.state and not callback.activities.isdisjoint((event.cluster, event.name)):
                    callback.call(event)
        elif isinstance(event, ClusterChange) and event.into is not None:
            for callback in self._callbacks:
                if event.cluster in callback.activities:
                    callback.activities.add(event.into)


def _past_event(message: Message) -> Event:
    return protocol.build_event(history.KINDS[message["topic"]], message)


def _chosen(topics: Iterable[str] | None) -> frozenset[str]:
    if topics is None:
        return frozenset(TOPICS).difference(ON_DEMAND)
    chosen = frozenset([topics] if isinstance(topics, str) else topics)
    if unknown := chosen.difference(TOPICS):
        raise protocol.unexpected("topics", f"any of {', '.join(TOPICS)}", sorted(unknown))
    return chosen
