"""A client's two sockets: sending commands, reading events, and mending a link that is lost.

These coroutines suspend only in `_wait`, `_give_way` and `_shield`. The blocking client's versions never do.
In the asyncio client, another task may run at each of them, or this one may be cancelled. So whatever is taken from a
socket is first stored in the client, and is removed only when nothing remains to be awaited.
"""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Coroutine, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from time import monotonic
from typing import Any

import zmq

from ...models.events import Event
from .. import protocol
from ..connection import connect, dial
from ..events import End
from ..protocol import HEARTBEAT, Message, ServiceError, ServiceTimeout
from .callbacks import Due
from .missed import Missed
from .request import Request
from .state import Subscriber, new_welcome

_BRIEFLY = 0.5  # seconds for a command that the client gives by itself while events are being read
_LONGEST_WAIT = 0.1  # seconds; Windows holds Ctrl-C until a wait ends, and a new connection ends none
_EVENTS, _IN, _OUT = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.POLLOUT)


class Link(Subscriber, ABC):
    def __init__(
        self, port: int, host: str, topics: Iterable[str] | None, timeout: float, keys: str | Path | None,
        max_age: float, newest: bool,
    ) -> None:  # fmt: skip
        super().__init__(topics, max_age, newest)
        self.host, self.port, self.timeout, self._keys = host, port, timeout, keys
        self._heard = self._dialed = monotonic()
        self._compared = -math.inf
        self._taken = self._taken_when_empty = 0  # messages from the socket of events
        self._requests: dict[bytes, Request] = {}  # those under way, by their tags
        self._resources, self._open = ExitStack(), False

    @abstractmethod
    async def _wait(self, socket: zmq.Socket, condition: int, seconds: float) -> None:
        """Wait until a socket is ready, `_wake` is called, or the time is up. The caller looks which it was."""

    @abstractmethod
    async def _shield(self, work: Coroutine[Any, Any, None], event: Event | None = None) -> None:
        """Do a part of a read that must be finished even if the read is cancelled. The `event` is read after it."""

    @abstractmethod
    async def _give_way(self) -> None:
        """Let other tasks run, if this one has had a long turn."""

    @abstractmethod
    def _wake(self) -> None:
        """End other tasks' waits, since what they wait for may have been taken from its socket."""

    def _connect(self) -> None:
        """Open the sockets, which blocks for their handshakes. The caller closes `_resources` if it fails."""
        context, place = zmq.Context(), (self.host, self.port)
        self._resources.callback(context.destroy)
        self._commands = connect(context, zmq.DEALER, *place, protocol.COMMANDS, self._keys, pinging=self._id)
        self._monitor = self._commands.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED, "inproc://connections")
        self._resources.callback(self._commands.disable_monitor)
        self._events = connect(context, zmq.SUB, *place, protocol.EVENTS, self._keys)
        self._burst = max(self._events.rcvhwm // 2, 1)  # a queue that was full holds at least this many messages

    async def _subscribe(self) -> None:
        self._open, deadline = True, monotonic() + self.timeout
        for prefix in self._prefixes:
            self._events.subscribe(prefix)
        while self.instance is None:
            if not await self._read(deadline):
                raise ServiceTimeout(self.host, self.port, self.timeout)

    def _check_open(self) -> None:
        if not self._open:
            cause = "is closed" if self.instance else "is not connected: use it in `async with`"
            raise ServiceError(f"the client {cause}", "closed")

    async def _pause(self, socket: zmq.Socket, condition: int, deadline: float) -> None:
        await self._wait(socket, condition, min(max(deadline - monotonic(), 0.0), _LONGEST_WAIT))

    # Commands

    async def _request(self, op: str, arguments: Message, timeout: float) -> Message:
        self._check_open()
        asked = monotonic()
        request = Request(op, arguments, timeout, asked)
        self._requests |= dict.fromkeys(request.tags, request)
        try:
            reply = await self._await_reply(request)
        finally:
            for tag in request.tags:
                del self._requests[tag]
        if reply is None:
            raise ServiceTimeout(self.host, self.port, timeout)
        if (clock := reply.get("clock")) is not None and reply["instance"] == self.instance:
            self._clock.note(clock, monotonic(), asked)
        return reply

    async def _await_reply(self, request: Request) -> Message | None:
        while True:
            self._check_open()
            self._sort_answers()
            if (reply := request.reply(monotonic())) or monotonic() >= request.deadline:
                return reply
            if monotonic() < request.due:
                await self._pause(self._commands, _IN, min(request.due, request.deadline))
            elif is_ready(self._commands, _OUT):
                self._commands.send_multipart(request.outgoing(monotonic()))
            else:
                await self._pause(self._commands, _IN | _OUT, request.deadline)

    def _sort_answers(self) -> None:
        """Give each request what has come for it. The answer to one that was given up is dropped."""
        while is_ready(self._monitor):
            self._monitor.recv_multipart()
            for request in set(self._requests.values()):
                request.reconnected(monotonic())
        while is_ready(self._commands):
            parts = self._commands.recv_multipart()
            if request := self._requests.get(parts[0]):
                request.answers.append(parts)
                self._wake()

    async def _history(self, query: Message, timeout: float) -> list[Message]:
        events, after = [], 0
        while after is not None:
            reply = await self._request("history", query | {"after": after}, timeout)
            events += reply["events"]
            after = reply["next"]
        return events

    async def _fetch(self, missed: Missed, timeout: float) -> list[Message]:
        return missed.among([await self._history(span.query(), timeout) for span in missed.ranges])

    # Events

    async def _receive(self, deadline: float, until_end: bool = False) -> Event | None:
        """The next event that the program asked for, or with `until_end` any End."""
        while event := await self._next(deadline):
            if self._asked_for(event) or (until_end and isinstance(event, End)):
                break
        return event

    async def _next(self, deadline: float) -> Event | None:
        while await self._await_event(deadline):
            if self._ready and isinstance(missed := self._ready[0].event, Missed):
                await self._shield(self._fill_in(missed))
                continue
            if self._ready and self._doubts_clock():
                await self._shield(self._compare_clocks())
            event, due = self._pop()
            if due:
                await self._shield(_call_each(due), event)
            if event:
                return event
        return None

    async def _fill_in(self, missed: Missed) -> None:
        messages = None
        with suppress(ServiceError):
            messages = await self._fetch(missed, 2 * _BRIEFLY)
        self._recover(missed, messages)

    async def _compare_clocks(self) -> None:
        if monotonic() - self._compared > HEARTBEAT:
            with suppress(ServiceError):
                await self._request("status", {}, _BRIEFLY)
            self._compared = monotonic()

    async def _await_event(self, deadline: float) -> bool:
        await self._give_way()
        self._check_open()
        while True:
            if self._states:
                await self._drain()
            if self._ready or (self._newest and not self._behind):
                return True
            self._on_idle()
            overdue = self._heard + HEARTBEAT + self.timeout
            quiet = self._heard if self._linked else max(self._heard, self._dialed)
            wake = min(overdue, quiet + protocol.LINK_TIMEOUT)
            if await self._read(min(deadline, wake)):
                continue
            if wake > deadline:
                return False
            if self._linked:
                self._lose_link(self._episodes.ends("disconnected"))
            elif wake < overdue:
                await self._shield(self._redial())
            else:
                self._heard = monotonic()
                if not self._link_callbacks:
                    raise ServiceTimeout(self.host, self.port, self.timeout)

    async def _refresh(self) -> None:
        """Bring what is known of the open episodes up to date, or else find that the link is lost."""
        unheard = monotonic() - self._heard > protocol.LINK_TIMEOUT
        if unheard:
            self._current = False  # what waited in the socket may be old
        while not await self._drain():
            pass
        if unheard and self._linked:
            self._current, deadline = False, monotonic() + HEARTBEAT
            self._ask_for_welcome()
            while not self._current and await self._read(deadline):
                pass
            if not self._current:
                self._lose_link(self._episodes.ends("disconnected"))
        if not self._linked:
            await self._redial()

    async def _redial(self) -> None:
        """Give up a connection that has been silent for too long, and subscribe on a new one."""
        if monotonic() - max(self._heard, self._dialed) < protocol.LINK_TIMEOUT:
            return
        if not self._lossless or await self._shown_dead():
            self._check_open()
            self._wake()
            old = self._events
            self._events = dial(old.context, zmq.SUB, self.host, self.port + protocol.EVENTS, self._keys)
            old.close()
            self._welcome = self._prefixes[-1] = new_welcome(self._id)  # the service answers only a new one
            for prefix in self._prefixes:
                self._events.subscribe(prefix)
        self._dialed = monotonic()

    async def _shown_dead(self) -> bool:
        """A lossless service is silent while it holds events, which a new connection might not get."""
        taken = self._taken
        with suppress(ServiceError):
            held = (await self._request("status", {}, _BRIEFLY))["held"]
            return not (held or self._taken != taken or await self._read(monotonic() + _BRIEFLY))
        return False

    async def _drain(self) -> bool:
        """Take the messages that have arrived, up to a limit. Returns whether that was all of them."""
        for _ in range(2 * self._burst):
            if not await self._read(0):
                return True
        return False

    async def _read(self, deadline: float) -> bool:
        """Whether a message was taken by the deadline, by this task or another."""
        taken = self._taken
        await self._give_way()
        while self._taken == taken:
            self._check_open()
            if is_ready(self._events):
                self._take_next()
                break
            self._taken_when_empty = taken
            if monotonic() >= deadline:
                return False
            await self._pause(self._events, _IN, deadline)
        return True

    def _take_next(self) -> None:
        self._heard, self._taken = monotonic(), self._taken + 1
        self._wake()
        self._take(*self._events.recv_multipart())
        if (self._taken - self._taken_when_empty) % self._burst == 0:
            self._fall_behind()
        if self._welcome_due:
            self._ask_for_welcome()

    def _ask_for_welcome(self) -> None:
        """The service answers each new subscription to it, in order with the events."""
        self._events.unsubscribe(self._welcome)
        self._events.subscribe(self._welcome)
        self._welcome_due = False


async def _call_each(due: list[Due]) -> None:
    """A callback that returns a task or a future has started something that runs by itself, and is not awaited."""
    for callback in due:
        if inspect.iscoroutine(result := callback()):
            await result


def is_ready(socket: zmq.Socket, condition: int = _IN) -> bool:
    """Whether a socket can be read or written now. Asking also rearms its file descriptor."""
    return bool(socket.get(_EVENTS) & condition)  # pyright: ignore[reportOperatorIssue]
