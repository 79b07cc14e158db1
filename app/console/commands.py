"""Passing a page's commands to the service, several at a time."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ...models.teaching.interface import Reply, Teaching
from ...stream import Client, ServiceError, ServiceTimeout
from .encoding import preview

_NOT_FOR_PAGES = {"command", "teach_all", "export_names", "import_names"}
_TEACHING = {name for name in vars(Teaching) if not name.startswith("_")} - _NOT_FOR_PAGES
OPS = sorted(_TEACHING | {"keep", "status", "state", "freeze"})
AT_ONCE, MAX_WAITING = 16, 256
PATIENCE = 2.0  # seconds of silence after which the service counts as gone
_THINKING = 30.0  # seconds that a service which is there may take over a command


def refusal(code: str, error: str) -> Reply:
    """A reply that says no."""
    return {"ok": False, "code": code, "error": error}


class Commands:
    """Each command gets a client of its own, so that none idles with events unread and holds up a lossless service."""

    def __init__(self, service: dict[str, Any]) -> None:
        self._service = service
        self._threads = ThreadPoolExecutor(AT_ONCE, "posewords-console")
        self._waiting = 0

    async def answer(self, request: Any) -> Reply:
        """The service's reply to a decoded request, or a refusal."""
        if not isinstance(request, dict):
            return refusal("bad_request", "expected a JSON object with an op")
        if request.get("op") not in OPS:
            return refusal("unknown_op", f"op: expected one of {', '.join(OPS)}")
        if self._waiting >= MAX_WAITING:
            return refusal("busy", f"{MAX_WAITING} commands are still under way; try again when they are answered")
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._threads.submit(self._ask, request))
        finally:
            self._waiting -= 1

    def close(self) -> None:
        """Drop the commands that have not begun."""
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _ask(self, request: dict[str, Any]) -> Reply:
        try:
            with Client(**self._service, topics=(), timeout=PATIENCE) as client:
                client.timeout = _THINKING
                if request["op"] == "clip":
                    return {"ok": True, **preview(client.clip(request.get("episode", 0)))}
                return client.command(**request)
        except ServiceTimeout as error:
            return refusal("gone", str(error))
        except ServiceError as error:
            return refusal(error.code, str(error))
        except (TypeError, ValueError, OverflowError) as error:  # JSON that msgpack cannot hold
            return refusal("bad_request", f"the command cannot be sent: {error}")
