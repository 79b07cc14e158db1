"""One open page's WebSocket, which carries the service's state to it, and its commands and their replies.

The page sends `{id, request}`, and gets `{id, reply}`. It also gets `{changed, removed}`: the keys of the state that
differ from what it was last sent, so all of them at first. That comes at least once a second, as a sign of life.
"""

import asyncio
import json
from contextlib import suppress
from typing import Any

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web

from ...stream.protocol import HEARTBEAT, MAX_MESSAGE
from .commands import Commands, refusal
from .encoding import to_json
from .relay import Relay

MAX_PAGES = 32
MAX_WAITING = 64  # one page's commands under way
STALLED = 30.0  # seconds after which a browser that reads nothing is dropped


class _Command(msgspec.Struct):
    id: int
    request: dict[str, Any]


class Page:
    """Nothing is queued for a slow browser: when it can take more, it gets the newest state."""

    def __init__(self, request: web.Request, relay: Relay, commands: Commands) -> None:
        self._request, self._relay, self._commands = request, relay, commands
        self._socket = web.WebSocketResponse(heartbeat=STALLED, compress=False, max_msg_size=MAX_MESSAGE)
        self._sent: dict[str, str] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def serve(self) -> web.WebSocketResponse:
        """Serve the page until it goes."""
        await self._socket.prepare(self._request)
        if len(self._relay.watchers) >= MAX_PAGES:
            await self._close(WSCloseCode.TRY_AGAIN_LATER, f"{MAX_PAGES} pages are open already. Close one of them.")
            return self._socket
        with self._relay.watch() as changed:
            telling = asyncio.create_task(self._keep_telling(changed))
            try:
                async for message in self._socket:
                    if message.type is not WSMsgType.ERROR:
                        await self._take(message.data)
            finally:
                for task in (telling, *self._tasks):
                    task.cancel()
        return self._socket

    async def _take(self, data: str | bytes) -> None:
        try:
            command = msgspec.json.decode(data, type=_Command)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return await self._close(WSCloseCode.UNSUPPORTED_DATA, "Expected JSON with an id and a request.")
        if len(self._tasks) >= MAX_WAITING:
            reply = refusal("busy", f"{MAX_WAITING} commands are still under way; try again when they are answered")
            return await self._send(to_json({"id": command.id, "reply": reply}))
        self._tasks.add(task := asyncio.create_task(self._answer(command)))
        task.add_done_callback(self._tasks.discard)

    async def _answer(self, command: _Command) -> None:
        reply = await self._commands.answer(command.request)
        if self._sent != self._relay.state:  # the page must know of a change by the time that it is answered
            await self._tell()
        await self._send(to_json({"id": command.id, "reply": reply}))

    async def _keep_telling(self, changed: asyncio.Event) -> None:
        while changed in self._relay.watchers:  # before Python 3.12, `wait_for` can swallow a cancellation
            changed.clear()
            await self._tell()
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(changed.wait(), HEARTBEAT)

    async def _tell(self) -> None:
        old, new = self._sent, self._relay.state
        self._sent = new
        changed = ",".join(f"{json.dumps(key)}:{value}" for key, value in new.items() if old.get(key) != value)
        await self._send(f'{{"changed":{{{changed}}},"removed":{json.dumps([*old.keys() - new.keys()])}}}')

    async def _send(self, text: str) -> None:
        try:
            await asyncio.wait_for(self._socket.send_str(text), STALLED)
        except (ConnectionError, asyncio.TimeoutError):
            if self._request.transport:
                self._request.transport.abort()

    async def _close(self, code: WSCloseCode, reason: str) -> None:
        await self._socket.close(code=code, message=reason.encode())
