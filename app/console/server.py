"""The console's web server: the page, and the three addresses through which it reaches the service."""

import asyncio
import os
import socket
import threading
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from aiohttp import web
from typing_extensions import Self

from ...device import InputError
from ...models.teaching.interface import Reply
from ...stream.protocol import HOST, MAX_MESSAGE
from .commands import Commands, refusal
from .encoding import to_json
from .guard import Guard, add_headers
from .relay import Relay

STATIC = Path(__file__).with_name("static")
MAX_LISTENERS = 32
_STALLED = 30.0  # seconds after which a browser that reads nothing is dropped


class Console:
    """Under `with`, serves the console at `address` in the background. `service` holds the arguments of a Client.

    `live` is false when there are no frames to expect.
    """

    def __init__(self, service: dict[str, Any], bind: str = HOST, port: int = 0, live: bool = True) -> None:
        try:
            self._socket = socket.create_server((bind, port))
        except (OSError, TypeError) as error:
            cause = os.strerror(number) if (number := getattr(error, "errno", None) or 0) > 0 else "no such address"
            raise InputError(f"the console cannot listen on {bind}:{port}: {cause}") from None
        address, self.port = self._socket.getsockname()
        guard = Guard(bind, address, self.port, keyed=service.get("keys") is not None)
        self.address = f"http://{socket.gethostname() if address == '0.0.0.0' else bind}:{self.port}/"
        self.address += f"?token={quote(guard.token, safe='')}" if guard.token else ""
        self._commands, self._relay = Commands(service), Relay(service, live)
        self._app = web.Application(middlewares=[guard.check], client_max_size=MAX_MESSAGE)
        self._app.on_response_prepare.append(add_headers)
        self._app.add_routes([
            web.get("/", self._page),
            web.static("/static", STATIC),
            web.post("/api/command", self._command),
            web.get("/api/clip/{episode:[0-9]{1,18}}", self._clip),
            web.get("/api/events", self._events, allow_head=False),
            web.static("/", STATIC),  # for addresses relative to the page
        ])  # fmt: skip
        self._stop: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, name="posewords-console", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set_result(None)
        self._thread.join()
        self._commands.close()

    def _run(self) -> None:
        asyncio.run(self._serve())

    async def _serve(self) -> None:
        runner = web.AppRunner(self._app, handler_cancellation=True, shutdown_timeout=0.05, access_log=None)
        await runner.setup()
        await web.SockSite(runner, self._socket).start()
        await asyncio.wrap_future(self._stop)
        await runner.cleanup()

    async def _page(self, _: web.Request) -> web.StreamResponse:
        return web.FileResponse(STATIC / "index.html")

    async def _command(self, request: web.Request) -> web.StreamResponse:
        try:
            command = await request.json()
        except web.HTTPRequestEntityTooLarge:
            return _json(refusal("bad_request", f"expected at most {MAX_MESSAGE} bytes"), 413)
        except (ValueError, LookupError, RecursionError):
            return _json(refusal("bad_request", "expected a JSON object with an op"), 400)
        return _json(await self._commands.answer(command))

    async def _clip(self, request: web.Request) -> web.StreamResponse:
        reply = await self._commands.answer({"op": "clip", "episode": int(request.match_info["episode"])})
        return _json(reply, 200 if reply["ok"] else 404 if reply["code"] == "bad_request" else 503)

    async def _events(self, request: web.Request) -> web.StreamResponse:
        if len(self._relay.listeners) >= MAX_LISTENERS:
            return _json(refusal("busy", f"{MAX_LISTENERS} pages are open already"), 503)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with self._relay.listen() as batches, suppress(ConnectionError, asyncio.TimeoutError):
            await response.prepare(request)
            await response.write(b"retry: 1000\n\n")
            while True:
                batch = await batches.get()
                await asyncio.wait_for(response.write(f"data: {batch}\n\n".encode()), _STALLED)
        if request.transport:
            request.transport.abort()
        return response


def _json(reply: Reply, status: int = 200) -> web.Response:
    return web.json_response(reply, status=status, dumps=to_json)
