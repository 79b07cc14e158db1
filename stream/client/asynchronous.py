"""The client for asyncio. It differs from the blocking one only in how it waits."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import suppress
from time import monotonic
from typing import Any

import zmq
from typing_extensions import Self

from ...models.events import Event
from ...models.teaching.calls import Awaited
from ...models.teaching.interface import Take, Teaching
from ..events import End
from ..protocol import ServiceError
from .base import BaseClient
from .link import is_ready

_TURN = 0.002  # seconds for which a backlog is worked through before other tasks run
_POLL = 0.005  # seconds between looks at a socket, on a loop that cannot watch one


class AsyncTake(Take):
    """The reply to an AsyncClient's demonstration."""

    async def keep(self) -> Self:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Teach it, if that has not been done. It then has the keys of the change."""
        return await self._keep()


class AsyncClient(BaseClient, Awaited):
    """A `Client` for asyncio, with the same options and calls. It connects in `async with`.

        async with AsyncClient() as client:
            client.on_start("waving", greet)
            await client.run()

    Every call is awaited, except `events` and those that begin with `on_`. One task at a time reads events, while any
    may give commands or ask `held`. A read that is cancelled loses no event. A command that is cancelled may still be
    carried out, but a demonstration is stopped.

    A callback may be a coroutine function. It is awaited before the next event is read, so start a task for anything
    long. Cancelling the read leaves it running, and closing the client cancels it.
    """

    def _prepare(self) -> None:
        self._connecting: asyncio.Future[None] | None = None
        self._closing: asyncio.Future[None] | None = None
        self._shielded: tuple[asyncio.Task[None], Event | None] | None = None  # and the event that follows it
        self._woken: asyncio.Event | None = None  # while tasks wait
        self._watched: set[int] = set()  # the descriptors that they wait for
        self._shielded_at = self._turn_began = 0.0
        self._reading = False

    async def __aenter__(self) -> Self:
        if self._connecting or self._closing:
            raise RuntimeError("an AsyncClient connects only once: make a new one")
        self._loop = asyncio.get_running_loop()
        self._connecting = self._loop.run_in_executor(None, self._connect)
        try:
            await asyncio.shield(self._connecting)
            if self._closing:
                raise ServiceError("the client is closed", "closed")
            await self._subscribe()
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """In other tasks, `run` and `async for` then end, and any other call raises ServiceError."""
        self._open = False
        self._wake()
        self._closing = self._closing or asyncio.ensure_future(self._release())
        if self._shielded and (work := self._shielded[0]) is not asyncio.current_task():
            work.cancel()
            await asyncio.wait([work])
        await asyncio.shield(self._closing)

    def __aiter__(self) -> AsyncIterator[Event]:
        return self.events()

    def events(self, *, until_end: bool = False) -> AsyncIterator[Event]:
        """Each event as it comes: until the client is closed, or until a sensor's stream ends."""
        return _Events(self, until_end)

    async def demonstrate(  # pyright: ignore[reportIncompatibleVariableOverride]
        self, name: str, seconds: float = 5.0, *, body: int | str | None = None, sensor: str | None = None,
        keep: bool = True,
    ) -> AsyncTake:  # fmt: skip
        """Teach what someone does for the next seconds, as a Client does. Without `keep`, await the take's `keep`."""
        take = await Teaching.demonstrate.as_written(self, name, seconds, body=body, sensor=sensor, keep=keep)
        return AsyncTake(take, None if keep else self)

    async def _release(self) -> None:
        if self._connecting:
            with suppress(Exception):  # `__aenter__` raises it
                await self._connecting
        await asyncio.to_thread(self._resources.close)

    async def _ask(self, op: str, **arguments: Any) -> dict[str, Any]:
        return await self.command(op, **arguments)

    async def _next(self, deadline: float) -> Event | None:
        if self._reading or (self._shielded and self._shielded[0] is asyncio.current_task()):
            raise RuntimeError("events are already being read: read them in one task, and not in a callback")
        self._check_open()
        self._reading = True
        try:
            if event := await self._resume():
                event.age += monotonic() - self._shielded_at
                return event
            if self._unchecked:
                await self._shield(self._check_names())
            return await super()._next(deadline)
        finally:
            self._reading = False

    async def _shield(self, work: Coroutine[Any, Any, None], event: Event | None = None) -> None:
        self._shielded, self._shielded_at = (self._loop.create_task(work), event), monotonic()
        await self._resume()

    async def _resume(self) -> Event | None:
        """Wait for the work that this read began, or that a cancelled one did, and return its event."""
        if self._shielded is None:
            return None
        work, event = self._shielded
        await asyncio.wait([work])
        self._shielded = None
        if work.cancelled():
            self._check_open()
        else:
            work.result()
        return event

    async def _wait(self, socket: zmq.Socket, condition: int, seconds: float) -> None:
        """A socket's descriptor signals only changes, and any use of the socket may take that signal."""
        if is_ready(socket, condition):
            return
        if (descriptor := socket.fileno()) not in self._watched:
            try:
                self._loop.add_reader(descriptor, self._wake)
                self._watched.add(descriptor)
            except NotImplementedError:  # Windows' default loop
                seconds = min(seconds, _POLL)
        self._woken = self._woken or asyncio.Event()
        timer = self._loop.call_later(seconds, self._wake)
        try:
            await self._woken.wait()
        finally:
            timer.cancel()
            self._turn_began = monotonic()

    async def _give_way(self) -> None:
        if monotonic() - self._turn_began > _TURN:
            await asyncio.sleep(0)
            self._turn_began = monotonic()

    def _wake(self) -> None:
        if self._woken:
            for descriptor in self._watched:
                self._loop.remove_reader(descriptor)
            self._woken.set()
            self._woken, self._watched = None, set()


class _Events(AsyncIterator[Event]):
    """Unlike an asynchronous generator, this goes on after a wait for its next event was cancelled."""

    def __init__(self, client: AsyncClient, until_end: bool) -> None:
        self._client, self._until_end, self._ended = client, until_end, False

    async def __anext__(self) -> Event:
        if not self._ended and (event := await self._client._following(self._until_end)):
            self._ended = self._until_end and isinstance(event, End)
            if self._client._asked_for(event):
                return event
        raise StopAsyncIteration
