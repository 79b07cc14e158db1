"""Which commands a page may give, and passing them to the service, several at a time."""

import asyncio
from typing import Any

from ...models.teaching.interface import Reply
from ...stream import ServiceError
from .encoding import preview
from .relay import Relay

# Erasing, exporting, importing and uploading are left to the command line.
QUESTIONS = (
    "status", "state", "people", "history", "clusters", "steps", "suggest", "episodes", "clip", "alarms", "diary",
    "stretch", "takes", "meters", "starts",
)  # fmt: skip
CHANGES = (
    "freeze", "name", "configure", "demonstrate", "keep", "cancel", "wrong", "place", "unplace", "reject",
    "accept", "combine", "split", "forget", "undo", "redo", "acknowledge", "normal",
)  # fmt: skip
OPS = (*QUESTIONS, *CHANGES)
AT_ONCE = 32  # so that pages leave most of the service's places for commands to other programs


def refusal(code: str, error: str) -> Reply:
    """A reply that says no."""
    return {"ok": False, "code": code, "error": error}


class Commands:
    """Answers the commands of all pages."""

    def __init__(self, relay: Relay) -> None:
        self._relay, self._places = relay, asyncio.Semaphore(AT_ONCE)

    async def answer(self, request: dict[str, Any]) -> Reply:
        """The service's reply or a refusal. After a change, the relay's state already shows it."""
        if request.get("op") not in OPS:
            return refusal("unknown_op", f"op: expected one of {', '.join(OPS)}")
        async with self._places:
            reply = await self._ask(request)
        if request["op"] in CHANGES:
            await self._relay.refresh()
        return reply

    async def _ask(self, request: dict[str, Any]) -> Reply:
        gone = refusal("gone", "the service does not answer")
        if (client := self._relay.client) is None:
            return gone
        try:
            reply = await client.command(**request)
        except ServiceError as error:
            return gone if error.code in ("timeout", "closed") else refusal(error.code, str(error))
        except (TypeError, ValueError, OverflowError) as error:  # JSON that msgpack cannot hold
            return refusal("bad_request", f"the command cannot be sent: {error}")
        return {"ok": True, **preview(reply)} if request["op"] == "clip" else reply
