"""Handing the service's events to browsers in batches, so that no browser is ever waited for."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

from ...device import InputError
from ...models.events import Activity, Event, Posture
from ...stream import Client, ServiceError, ServiceTimeout, Skeleton
from ...stream.protocol import TOPICS, Message, event_fields
from .commands import PATIENCE
from .encoding import to_json

log = logging.getLogger(__name__)

INTERVAL = 0.05  # seconds between batches
MAX_BACKLOG = 100  # batches that wait for one browser


class Relay:
    """Subscribes to the service while any browser listens. Use it from the event loop's thread."""

    def __init__(self, service: dict[str, Any], live: bool) -> None:
        self._service, self._live = service, live
        self.listeners: set[asyncio.Queue[str]] = set()
        self._connected: bool | None = None
        self._stop = threading.Event()

    @contextmanager
    def listen(self) -> Iterator[asyncio.Queue[str]]:
        """A queue of batches, each a JSON array. The first says whether the service is there."""
        queue: asyncio.Queue[str] = asyncio.Queue(MAX_BACKLOG)
        if not self.listeners:
            self._start()
        elif self._connected is not None:
            queue.put_nowait(to_json([self._link()]))
        self.listeners.add(queue)
        try:
            yield queue
        finally:
            self.listeners.remove(queue)
            if not self.listeners:
                self._stop.set()

    def _start(self) -> None:
        loop, stop = asyncio.get_running_loop(), threading.Event()
        self._connected, self._stop = None, stop

        def deliver(connected: bool, events: list[Message]) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(lambda: stop.is_set() or self._publish(connected, events))

        threading.Thread(target=_subscribe, args=(self._service, stop, deliver), daemon=True).start()

    def _publish(self, connected: bool, events: list[Message]) -> None:
        if connected != self._connected:
            self._connected = connected
            events = [self._link(), *events]
        if not events:
            return
        batch = to_json(events)
        for queue in self.listeners:
            if queue.full():
                while not queue.empty():
                    queue.get_nowait()
                queue.put_nowait(to_json([self._link(), {"topic": "gap"}]))
            queue.put_nowait(batch)

    def _link(self) -> Message:
        return {"topic": "link", "connected": self._connected, "live": self._live}


def _subscribe(service: dict[str, Any], stop: threading.Event, deliver: Callable[[bool, list[Message]], None]) -> None:
    while not stop.is_set():
        try:
            client = Client(**service, topics=set(TOPICS) - {Posture.topic}, timeout=PATIENCE)
        except (ServiceError, InputError) as error:
            deliver(False, [])
            if not isinstance(error, ServiceTimeout):  # our keys were refused, or are gone
                log.warning("%s", error)
                stop.wait(PATIENCE)
            continue
        with client:
            deliver(True, [])
            while not stop.is_set():
                try:
                    if events := _batch(client):
                        deliver(True, events)
                except ServiceTimeout:
                    deliver(False, [])


def _batch(client: Client) -> list[Message]:
    """The events of one interval in order, with only the latest skeleton and activity of each body."""
    events: dict[object, Event] = {}
    deadline = monotonic() + INTERVAL
    while (left := deadline - monotonic()) > 0 and (event := client.receive(left)):
        key = (event.topic, event.sensor, event.body) if isinstance(event, Activity | Skeleton) else id(event)
        events.pop(key, None)
        events[key] = event
    return [{"topic": event.topic, **event_fields(event)} for event in events.values()]
