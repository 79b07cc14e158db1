"""What a service adds to an erasure: sensors leave its status, and the reply names what the service still has."""

from collections.abc import Callable

from ...models.storage.store import storable
from ...models.teaching.operations import operate
from ...models.teaching.runner import OperationRunner
from ...models.teaching.steps import Steps
from ..events import Status
from ..protocol import Message
from .intake import Intake

OPS = "erase", "preview_erase"


def erase_in_service(
    runner: OperationRunner, op: str, arguments: Message, intake: Intake, status: Callable[[], Status]
) -> Steps[Message]:
    reply = yield from operate(runner, op, arguments)
    wholly = all(arguments.get(key) is None for key in ("episodes", "body", "since", "until"))
    erased = {*reply["sensors"], arguments.get("sensor")}
    meant = [name for name in intake.sensors if arguments.get("everything") or storable(name) in erased]
    live = [name for name in meant if intake.sensors[name].state == "live"]
    if op == "erase" and meant:
        intake.last_error = None  # it may name one of them
        for name in set(meant) - set(live):
            if wholly or intake.sensors[name].state == "ended":  # that one is silent is an alarm worth keeping
                del intake.sensors[name]
    recording = status().recording
    return reply | {"live": live, "recording": recording and recording["path"]}
