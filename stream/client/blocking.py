"""The Python client: a service's events as typed objects, callbacks for activities, and commands."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from time import monotonic
from typing import Any

import zmq

from ...device.skeleton import Pose
from ...models.episodes import MOST_FRAMES
from ...models.events import Activity, Anomaly, Episode, Event
from ...models.teaching.interface import Teaching
from ...models.validation import converted
from .. import protocol
from ..connection import Closeable, connect, dial
from ..events import End, Status
from ..protocol import HEARTBEAT, HOST, PORT, Message, ServiceError, ServiceTimeout
from ..server import history
from .missed import Missed
from .request import Request
from .state import MAX_AGE, Subscriber, new_welcome

_BRIEFLY = 0.5  # seconds for a command that the client gives by itself while events are being read


class Client(Subscriber, Closeable, Teaching):
    """A connection to the service at `port`. Use it from one thread.

        with Client() as client:
            client.on_start("waving", lambda episode: print("hello,", episode.body))
            client.run()

    It is subscribed when the constructor returns, so it gets every later event of its `topics` (by default all but
    `posture` and `skeleton`), or a Gap in place of those that it fell too far behind to get. A service that is silent
    for `timeout` seconds raises ServiceTimeout; if it comes back, the client ends the episodes that were open, and
    goes on with a Restart. After a Gap or a Restart come the rare events that it missed, such as alarms and ends.
    Each event tells its `age`, and a start that is older than `max_age` seconds calls no callback.
    """

    _frames_in_a_part = 2 * MOST_FRAMES + 60  # so that a message stays under its limit

    def __init__(
        self, port: int = PORT, host: str = HOST, *, topics: Iterable[str] | None = None, timeout: float = 5.0,
        keys: str | Path | None = None, max_age: float = MAX_AGE,
    ) -> None:  # fmt: skip
        super().__init__(topics, max_age)
        self._keys, self._dialed, self._compared = keys, monotonic(), -math.inf
        self.host, self.port, self.timeout, context = host, port, timeout, zmq.Context()
        with ExitStack() as resources:
            resources.callback(context.destroy)
            self._commands = connect(context, zmq.DEALER, host, port, protocol.COMMANDS, keys, pinging=self._id)
            self._monitor = self._commands.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED, "inproc://connections")
            resources.callback(self._commands.disable_monitor)
            self._events = connect(context, zmq.SUB, host, port, protocol.EVENTS, keys)
            for prefix in self._prefixes:
                self._events.subscribe(prefix)
            deadline = monotonic() + timeout
            while self.instance is None:
                if not _poll(self._events, deadline):
                    raise ServiceTimeout(host, port, timeout)
                self._take(*self._events.recv_multipart())
            self._resources = resources.pop_all()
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

    def run(self, *, until_end: bool = False) -> None:
        """Do nothing but call the callbacks: for ever, or until a sensor's stream ends."""
        for _ in self.events(until_end=until_end):
            pass

    def held(self, name: str) -> bool | None:
        """Whether anyone is doing a named activity now, however many events are still unread. It calls no callbacks.

        None means unknown: the link is lost, or someone was hidden or lost while doing it. That lasts until they are
        seen to start something else with that arm down, or until anyone starts the activity again.
        """
        key = str(self._looked_up(converted("name", name, str)))
        unheard = monotonic() - self._heard > protocol.LINK_TIMEOUT
        while self._read(0):
            pass
        if unheard and self._linked:  # what waited in the socket may be old, so ask afresh
            self._current, deadline = False, monotonic() + HEARTBEAT
            self._ask_for_welcome()
            while not self._current and self._read(deadline):
                pass
            if not self._current:
                self._lose_link(self._episodes.ends("disconnected"))
        if not self._linked:
            self._redial()
        return self._episodes.held(key) if self._current else None

    # Commands

    def state(self) -> list[Activity]:
        """What everyone in view is doing now, however many events are still unread."""
        return [protocol.build_event(Activity, body) for body in self.command("state")["bodies"]]

    def open_episodes(self) -> list[Episode]:
        """The start of each episode that has not ended, with its latest `side` and `pointing`."""
        return [protocol.build_event(Episode, episode) for episode in self.command("state")["episodes"]]

    def open_alarms(self) -> list[Anomaly]:
        """The start of each alarm that has not ended."""
        return [protocol.build_event(Anomaly, alarm) for alarm in self.command("state")["alarms"]]

    def status(self) -> Status:
        """The service's health now."""
        return protocol.build_event(Status, self.command("status"))

    def history(
        self, topics: Iterable[str] | None = None, *, since: float | None = None, until: float | None = None
    ) -> list[Event]:
        """Past events, the oldest first, from earlier runs too if the service has a model file. Times are UTC.

        It keeps `episode`, `novel`, `unusual`, `anomaly` and `cluster`, with a `restart` where a run begins.
        """
        listed = list(history.KINDS) if topics is None else [topics] if isinstance(topics, str) else list(topics)
        return [_past_event(each) for each in self._history({"topics": listed, "since": since, "until": until})]

    def missed(self) -> list[Event]:
        """Now, the events that would come in the place of each Gap and Restart so far. The oldest come first.

        They are then not read a second time, though they still call their callbacks in their turn.
        """
        places = [*self._unfetched, *(each.event for each in self._ready if isinstance(each.event, Missed))]
        ranges = [span for place in places if not place.handed_over for span in place.ranges]
        messages = Missed(ranges).fetch(self._history)
        for place in places:
            place.handed_over = True
        return [_past_event(each) for each in messages]

    def freeze(self, frozen: bool = True) -> None:
        """Stop the service's learning, or let it learn again."""
        self.command("freeze", frozen=frozen)

    def pose(self, pose: Pose | None, sensor: str | None = None) -> None:
        """Say where a sensor stands, or every sensor, until said again. It serves the frames that carry no pose."""
        self.command("pose", sensor=sensor, pose=None if pose is None else Pose(*pose)._asdict())

    def command(self, op: str, **arguments: Any) -> Message:
        """Send any command and return its reply, or raise ServiceError. To retry safely, give a `request_id`."""
        return self._request(op, arguments, self.timeout)

    def _request(self, op: str, arguments: Message, timeout: float) -> Message:
        asked = monotonic()
        request, socket = Request(op, arguments, timeout, asked), self._commands
        while monotonic() < request.deadline:
            while self._monitor.poll(0):
                self._monitor.recv_multipart()
                request.reconnected(monotonic())
            if monotonic() >= request.due and _poll(socket, request.deadline, zmq.POLLOUT):
                socket.send_multipart(request.outgoing(monotonic()))
            answered = _poll(socket, min(request.due, request.deadline, monotonic() + _BRIEFLY / 5))
            if answered and (reply := request.take(socket.recv_multipart(), monotonic())):
                if (clock := reply.get("clock")) is not None and reply["instance"] == self.instance:
                    self._clock.note(clock, monotonic(), asked)
                return reply
        raise ServiceTimeout(self.host, self.port, timeout)

    def _history(self, query: Message, timeout: float | None = None) -> Iterator[Message]:
        after = 0
        while after is not None:
            reply = self._request("history", query | {"after": after}, timeout or self.timeout)
            yield from reply["events"]
            after = reply["next"]

    def _fetch(self, missed: Missed) -> list[Message] | None:
        with suppress(ServiceError):
            return missed.fetch(lambda query: self._history(query, 2 * _BRIEFLY))
        return None

    def _compare_clocks(self) -> None:
        if monotonic() - self._compared > HEARTBEAT:
            with suppress(ServiceError):
                self._request("status", {}, _BRIEFLY)
            self._compared = monotonic()

    def _next(self, deadline: float) -> Event | None:
        while self._await_event(deadline):
            if event := self._pop():
                return event
        return None

    def _await_event(self, deadline: float) -> bool:
        while not self._ready:
            self._on_idle()
            overdue = self._heard + HEARTBEAT + self.timeout
            quiet = self._heard if self._linked else max(self._heard, self._dialed)
            wake = min(overdue, quiet + protocol.LINK_TIMEOUT)
            if self._read(min(deadline, wake)):
                continue
            if wake > deadline:
                return False
            if self._linked:
                self._lose_link(self._episodes.ends("disconnected"))
            elif wake < overdue:
                self._redial()
            else:
                self._heard = monotonic()
                if not self._link_callbacks:
                    raise ServiceTimeout(self.host, self.port, self.timeout)
        return True

    def _redial(self) -> None:
        """Give up a connection that has been silent for too long, and subscribe on a new one."""
        if monotonic() - max(self._heard, self._dialed) < protocol.LINK_TIMEOUT:
            return
        self._dialed = monotonic()
        if self._lossless and not self._shown_dead():
            return
        old = self._events
        self._events = dial(old.context, zmq.SUB, self.host, self.port + protocol.EVENTS, self._keys)
        old.close()
        self._welcome = self._prefixes[-1] = new_welcome(self._id)  # the service answers only a new one
        for prefix in self._prefixes:
            self._events.subscribe(prefix)

    def _shown_dead(self) -> bool:
        """A lossless service is silent while it holds events, which a new connection might not get."""
        with suppress(ServiceError):
            return not (self._request("status", {}, _BRIEFLY)["held"] or _poll(self._events, monotonic() + _BRIEFLY))
        return False

    def _read(self, deadline: float) -> bool:
        """Take one message, if it comes by the deadline."""
        if not _poll(self._events, deadline):
            return False
        self._heard = monotonic()
        self._take(*self._events.recv_multipart())
        if self._welcome_due:
            self._ask_for_welcome()
        return True

    def _ask_for_welcome(self) -> None:
        """The service answers each new subscription to it, in order with the events."""
        self._events.unsubscribe(self._welcome)
        self._events.subscribe(self._welcome)
        self._welcome_due = False

    def _names(self) -> list[str] | None:
        with suppress(ServiceTimeout):
            return self.command("state").get("names") if self._linked else None
        return None


def _past_event(message: Message) -> Event:
    return protocol.build_event(history.KINDS[message["topic"]], message)


def _poll(socket: zmq.Socket, deadline: float, condition: int = zmq.POLLIN) -> bool:
    """Whether a socket is ready by the deadline. Polls are short, since Windows holds Ctrl-C until one ends."""
    while True:
        left = max(0.0, deadline - monotonic())
        if socket.poll(math.ceil(1000 * min(left, 0.2)), condition):
            return True
        if left == 0:
            return False
