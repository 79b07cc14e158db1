"""The commands that the service answers: one function for each op, and the table that names them."""

import hashlib
import logging
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ...device.skeleton import InputError
from ...models.storage.database import SaveError
from ...models.teaching import operations
from ...models.teaching.arguments import checked
from ...models.teaching.runner import Steps
from .. import protocol
from ..protocol import Message

if TYPE_CHECKING:
    from .service import Service

log = logging.getLogger(__name__)

REMEMBERED = 1024  # replies kept for retries
MAX_WAITING = 256  # teaching commands under way


def _status(service: "Service", request: Message) -> Message:
    return protocol.event_fields(service.status())


def _state(service: "Service", request: Message) -> Message:
    return {"bodies": [protocol.event_fields(activity) for activity in service.recognizer.bodies()]}


def _freeze(service: "Service", request: Message) -> Message:
    service.recognizer.frozen = protocol.flag("frozen", request.get("frozen", True))
    return {"frozen": service.recognizer.frozen}


def _pose(service: "Service", request: Message) -> Message:
    if "pose" not in request:
        raise protocol.unexpected("pose", "a map with x, y, yaw and optionally z, or nil to forget it", None)
    sensor, pose = request.get("sensor"), request["pose"]
    service.sensors.place(
        None if sensor is None else protocol.text("sensor", sensor),
        None if pose is None else protocol.decode_pose(pose),
    )
    return {}


def _history(service: "Service", request: Message) -> Future[Message]:
    return _at_desk(service, _awaiting(service, request))


def _awaiting(service: "Service", request: Message) -> Steps[Message]:
    return (yield checked(service.history.page, request))


def _teaching(op: str, service: "Service", request: Message) -> Future[Message]:
    return _at_desk(service, operations.operate(service.desk, op, request))


def _at_desk(service: "Service", steps: Steps[Message]) -> Future[Message]:
    if len(service.desk.waiting) >= MAX_WAITING:
        raise protocol.Refusal(f"{MAX_WAITING} commands are still under way; try again when they are answered", "busy")
    return service.desk.start(steps)


class Op(NamedTuple):
    """How to run a command. One that `changes` the service runs once for each request_id; a question is asked anew."""

    run: Callable[["Service", Message], Message | Future[Message]]
    changes: bool = False


OPS = {
    "status": Op(_status),
    "state": Op(_state),
    "history": Op(_history),
    "freeze": Op(_freeze, changes=True),
    "pose": Op(_pose),  # harmless to repeat, and so frequent that it would crowd out the replies that matter
} | {op: Op(partial(_teaching, op), changes=op in operations.CHANGES) for op in operations.OPERATIONS}


class Commands:
    """Turns every request into a reply, whatever it holds."""

    def __init__(self, service: "Service") -> None:
        self._service = service
        self._done: dict[bytes, Message | Future[Message]] = {}

    def answer(self, data: bytes, send: Callable[[bytes], object]) -> None:
        """Run one encoded request, and `send` its encoded reply: at once, or when the teaching desk has finished it."""
        reply: Message = {"instance": self._service.instance}
        outcome: Future[Message] = Future()
        try:
            request = protocol.decode(data)
            if request.get("request_id") is not None:
                reply["request_id"] = protocol.identifier("request_id", request["request_id"])
            protocol.check_version(request)
            if isinstance(result := self._run(request, data), Future):
                outcome = result
            else:
                outcome.set_result(result)
        except Exception as error:
            outcome.set_exception(error)
        outcome.add_done_callback(lambda _: send(self._encoded(reply, outcome)))

    def _encoded(self, reply: Message, outcome: Future[Message]) -> bytes:
        try:
            return protocol.encode({**reply, "ok": True, **outcome.result()})
        except InputError as error:
            code, message = getattr(error, "code", "bad_request"), str(error)
            message += "; the change is in effect, and the service keeps trying" if code == SaveError.code else ""
        except Exception as error:
            log.exception("a command failed")
            code, message = "internal", f"the command failed: {error!r}"
        return protocol.encode({**reply, "ok": False, "code": code, "error": message})

    def _run(self, request: Message, data: bytes) -> Message | Future[Message]:
        name = protocol.text("op", request.get("op"))
        if name not in OPS:
            raise protocol.unexpected("op", f"one of {', '.join(OPS)}", name, "unknown_op")
        op = OPS[name]
        if not op.changes or request.get("request_id") is None:
            return op.run(self._service, request)
        key = hashlib.sha256(data).digest()  # the whole request, so that two clients' equal ids do not collide
        if key not in self._done:
            self._done[key] = op.run(self._service, request)
            if len(self._done) > REMEMBERED:
                del self._done[next(iter(self._done))]
        return self._done[key]
