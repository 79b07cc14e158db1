"""The console's web server: the page's files, and the WebSocket through which it reaches the service."""

import asyncio
import os
import socket
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Any
from urllib.parse import quote

from aiohttp import web
from typing_extensions import Self

from ...device import InputError
from ...stream.protocol import HOST
from .commands import Commands
from .guard import Guard, headers_for
from .page import Page
from .relay import Relay

STATIC = Path(__file__).with_name("static")
_CLOSING = 5.0  # seconds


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
        self._relay = Relay(service, live)
        self._commands = Commands(self._relay)
        self._headers = headers_for((STATIC / "index.html").read_text("utf-8"))
        self._app = web.Application(middlewares=[guard.check])
        self._app.on_response_prepare.append(self._add_headers)
        self._app.add_routes(
            [web.get("/", self._index), web.get("/api/socket", self._open_socket), web.static("/static", STATIC)]
        )
        self._stop: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, name="posewords-console", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set_result(None)
        self._thread.join()

    def _run(self) -> None:
        asyncio.run(self._serve())

    async def _serve(self) -> None:
        runner = web.AppRunner(self._app, handler_cancellation=True, shutdown_timeout=0.05, access_log=None)
        await runner.setup()
        await web.SockSite(runner, self._socket).start()
        await asyncio.wrap_future(self._stop)
        await runner.cleanup()
        if closing := asyncio.all_tasks() - {asyncio.current_task()}:  # cancelling them would leave a client open
            await asyncio.wait(closing, timeout=_CLOSING)

    async def _add_headers(self, _: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(self._headers)

    async def _index(self, _: web.Request) -> web.StreamResponse:
        return web.FileResponse(STATIC / "index.html")

    async def _open_socket(self, request: web.Request) -> web.StreamResponse:
        return await Page(request, self._relay, self._commands).serve()
