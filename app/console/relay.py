"""The console's one connection to the service, and the service's state as it was last seen."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

from ...device import InputError
from ...stream import AsyncClient, ServiceError, ServiceTimeout
from ...stream.protocol import LINK_TIMEOUT, PORT, Message
from .encoding import to_json

log = logging.getLogger(__name__)

PATIENCE = LINK_TIMEOUT  # seconds of silence after which the service counts as gone
_THINKING = 30.0  # seconds that a service which is there may take over a command
_LOOK_INTERVAL, _STATUS_INTERVAL = 1 / 15, 0.5  # seconds


class Relay:
    """While any page watches, it asks the service for its state, and keeps each key of that as JSON in `state`.

    It takes no event that comes with every frame, so it costs a fast or lossless service next to nothing.
    `client` is None while the service is gone. Use it from the event loop's thread.
    """

    def __init__(self, service: dict[str, Any], frames: bool) -> None:
        self._service, self._frames = service, frames
        self.watchers: set[asyncio.Event] = set()
        self.client: AsyncClient | None = None
        self.state: dict[str, str] = {}
        self._following: asyncio.Task[None] | None = None
        self._looking = asyncio.Lock()
        self._status: Message = {}
        self._status_due = 0.0

    @contextmanager
    def watch(self) -> Iterator[asyncio.Event]:
        """An event that is set whenever `state` changes."""
        if not self.watchers:
            self._publish("connecting")
            self._following = asyncio.create_task(self._follow())
        self.watchers.add(changed := asyncio.Event())
        try:
            yield changed
        finally:
            self.watchers.remove(changed)
            if self._following and not self.watchers:
                self._following.cancel()
                self._following = self.client = None

    async def refresh(self) -> None:
        """Bring all of `state` up to date now, if the service answers."""
        if client := self.client:
            with suppress(ServiceError, asyncio.TimeoutError):
                await self._look(client, whole=True)

    async def _follow(self) -> None:
        """Each loss of the link closes the client, so that no command waits in it for a later service."""
        task = asyncio.current_task()
        while self._following is task:  # before Python 3.12, `wait_for` can swallow a cancellation
            try:
                async with AsyncClient(**self._service, topics=(), timeout=PATIENCE) as client:
                    client.timeout, self.client = _THINKING, client
                    while self._following is task:
                        await self._look(client)
                        await _pass_events(client, _LOOK_INTERVAL)
            except (ServiceError, InputError, asyncio.TimeoutError) as error:
                self.client = None
                self._publish("down")
                if not isinstance(error, ServiceTimeout | asyncio.TimeoutError):  # our keys were refused, or are gone
                    log.warning("%s", error)
                    await asyncio.sleep(PATIENCE)

    async def _look(self, client: AsyncClient, whole: bool = False) -> None:
        async with self._looking:  # so that an older answer never replaces a newer one
            state = await _asked(client, "state", skeletons=True)
            news = any(to_json(state.get(key)) != self.state.get(key) for key in ("instance", "edits", "alarms"))
            if whole or news or monotonic() >= self._status_due:
                self._status, self._status_due = await _asked(client, "status"), monotonic() + _STATUS_INTERVAL
            if client is self.client:
                self._publish("up", state | {"status": self._status})

    def _publish(self, link: str, state: Message | None = None) -> None:
        whole = (state or {}) | {"link": link, "frames": self._frames, "port": self._service.get("port", PORT)}
        if (encoded := {key: to_json(value) for key, value in whole.items()}) != self.state:
            self.state = encoded
            for changed in self.watchers:
                changed.set()


async def _asked(client: AsyncClient, op: str, **arguments: Any) -> Message:
    reply = await asyncio.wait_for(client.command(op, **arguments), PATIENCE)
    return {key: value for key, value in reply.items() if key not in ("v", "ok", "request_id")}


async def _pass_events(client: AsyncClient, seconds: float) -> None:
    """Every client is sent a few topics, and a lossless service would wait for one that left them unread."""
    with suppress(asyncio.TimeoutError):
        await asyncio.wait_for(client.run(), seconds)
