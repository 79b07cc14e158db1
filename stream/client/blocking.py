"""The Python client: a service's events as typed objects, callbacks for activities, and commands."""

import math
from collections.abc import Coroutine, Iterator
from contextlib import ExitStack
from typing import Any

import zmq

from ...models.events import Event
from ...models.teaching.calls import finish
from ..connection import Closeable
from ..events import End
from .base import BaseClient


class Client(BaseClient, Closeable):
    """A connection to the service at `port`. Use it from one thread.

        with Client() as client:
            client.on_start("waving", lambda episode: print("hello,", episode.body))
            client.run()

    It is subscribed when the constructor returns, so it gets every later event of its `topics` (by default all but
    `posture` and `skeleton`), or a Gap in place of those that it fell too far behind to get. A service that is silent
    for `timeout` seconds raises ServiceTimeout; if it comes back, the client ends the episodes that were open, and
    goes on with a Restart. After a Gap or a Restart come the rare events that it missed, such as alarms and ends.
    Each event tells its `age`, and a start that is older than `max_age` seconds calls no callback.

    With `newest`, a program that reads slowly gets only the newest `status`, and the newest `activity`, `posture` and
    `skeleton` of each person who is still in view. Every other event comes as ever, and before those.
    """

    def _prepare(self) -> None:
        with ExitStack() as undo:
            undo.callback(self.close)
            self._connect()
            finish(self._subscribe())
            undo.pop_all()

    def close(self) -> None:
        self._open = False
        super().close()

    def __iter__(self) -> Iterator[Event]:
        return self.events()

    def events(self, *, until_end: bool = False) -> Iterator[Event]:
        """Each event as it comes: until the client is closed, or until a sensor's stream ends."""
        while event := finish(self._following(until_end)):
            if self._asked_for(event):
                yield event
            if until_end and isinstance(event, End):
                return

    def _looked_up(self, activity: str | int) -> str | int:
        key = super()._looked_up(activity)
        finish(self._check_names())
        return key

    async def _wait(self, socket: zmq.Socket, condition: int, seconds: float) -> None:
        socket.poll(math.ceil(1000 * seconds), condition)

    async def _shield(self, work: Coroutine[Any, Any, None], event: Event | None = None) -> None:
        await work

    async def _give_way(self) -> None:
        pass

    def _wake(self) -> None:
        pass
