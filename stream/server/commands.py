"""The commands that the service answers: its own few, and the operations of teaching."""

import hashlib
import logging
import math
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from time import monotonic

from ...device.skeleton import InputError
from ...models.model import remembered_by
from ...models.online.people import people
from ...models.storage.database import SaveError
from ...models.teaching import operations
from ...models.teaching.runner import OperationRunner
from ...models.teaching.steps import Steps
from ...models.validation import checked, converted, unexpected
from .. import protocol
from ..events import Status
from ..protocol import Identifier, Message, Reading, ServiceError, Text, WirePose
from . import erasing
from .history import History
from .intake import Intake

log = logging.getLogger(__name__)

REMEMBERED = 1024  # replies kept for retries
MAX_WAITING = 256  # teaching commands under way
_MOVING = 2.0  # seconds within which one pose follows another, if their sensor is moving

OPS = ("status", "state", "people", "history", "receipt", "freeze", "pose", *operations.OPERATIONS)
# These run once for each request_id. `pose` is harmless to repeat, and so frequent that it would crowd them out.
CHANGES = frozenset({"freeze", *operations.CHANGES})


class Commands:
    """Turns every request into a reply, whatever it holds."""

    def __init__(
        self, instance: str, runner: OperationRunner, intake: Intake, history: History, status: Callable[[], Status]
    ) -> None:
        self._instance, self._runner, self._intake, self._history = instance, runner, intake, history
        self._status = status
        self._immediate: dict[str, Callable[..., Message]] = {
            "status": lambda: protocol.event_fields(status()) | {"clock": monotonic()},
            "state": self._state,
            "receipt": self._receipt,
        }
        self._done: dict[bytes, Future[Message]] = {}
        self._posed: dict[str | None, float] = {}  # when each sensor's pose was kept, if that was lately
        self._edits = 0  # commands that were meant to change something, and have ended

    def answer(self, data: bytes, send: Callable[[bytes], object]) -> None:
        """Run one encoded request, and `send` its encoded reply: at once, or when the runner has finished it."""
        reply: Message = {"instance": self._instance}
        try:
            request = protocol.decode(data)
            if (request_id := request.get("request_id")) is not None:
                reply["request_id"] = converted("request_id", request_id, Identifier)
            protocol.check_version(request)
            op = converted("op", request.get("op"), Text)
            arguments = {key: value for key, value in request.items() if key not in ("v", "op", "request_id")}
            once = op in CHANGES and request_id is not None
            outcome = self._start_once(op, arguments, data) if once else self._start(op, arguments)
            if op in CHANGES:
                outcome.add_done_callback(self._count_edit)
        except Exception as error:
            outcome = Future()
            outcome.set_exception(error)
        outcome.add_done_callback(lambda _: send(_encoded(reply, outcome)))

    def _count_edit(self, _: Future[Message]) -> None:
        self._edits += 1

    def _start_once(self, op: str, arguments: Message, data: bytes) -> Future[Message]:
        key = hashlib.sha256(data).digest()  # the whole request, so that two clients' equal ids do not collide
        if key not in self._done:
            self._done[key] = self._start(op, arguments)
            if len(self._done) > REMEMBERED:
                del self._done[next(iter(self._done))]
        return self._done[key]

    def _start(self, op: str, arguments: Message) -> Future[Message]:
        if op not in OPS:
            raise ServiceError(str(unexpected("op", f"one of {', '.join(OPS)}", op)), "unknown_op")
        if op in self._immediate:
            outcome: Future[Message] = Future()
            outcome.set_result(checked(self._immediate[op], arguments))
            return outcome
        if op in ("freeze", "pose"):
            return self._runner.start(checked(self._freeze if op == "freeze" else self._pose, arguments))
        if len(self._runner.waiting) >= MAX_WAITING:
            raise ServiceError(f"{MAX_WAITING} commands are still under way; try again when they are answered", "busy")
        if op == "people":
            return self._runner.start(people(self._runner.recognizer))
        if op in erasing.OPS:
            return self._runner.start(erasing.erase_in_service(self._runner, op, arguments, self._intake, self._status))
        steps = self._page(arguments) if op == "history" else operations.operate(self._runner, op, arguments)
        return self._runner.start(steps)

    def _page(self, arguments: Message) -> Steps[Message]:
        return (yield checked(self._history.page, arguments))

    def _state(self, skeletons: bool = False) -> Message:
        recognizer, catalog = self._runner.recognizer, self._runner.catalog
        bodies = [protocol.event_fields(each) for each in recognizer.bodies()]
        if skeletons:
            joints = {name: sensor.joints() for name, sensor in self._intake.sensors.items()}
            bodies = [body | {"joints": joints.get(body["sensor"], {}).get(body["body"])} for body in bodies]
        return {
            "bodies": bodies,
            "episodes": [protocol.event_fields(each) for each in recognizer.open_episodes()],
            "alarms": [protocol.event_fields(each) for each in recognizer.open_alarms()],
            "names": [cluster.name for cluster in catalog.clusters.values() if cluster.name],
            "edits": self._edits,
            "revision": self._runner.revision(),
        }

    def _receipt(self, sender: Text, sent: Reading | None = None, echo: Reading | None = None) -> Message:
        now = monotonic()
        origin = self._intake.senders.find(sender, now)
        if sent is not None:
            origin.clock.note(sent, now, echo if echo is not None and echo <= now and origin.taken else -math.inf)
        return {"taken": origin.taken, "renamed": origin.renamed, "waiting": self._intake.paused, "clock": now}

    def _freeze(self, frozen: bool = True) -> Steps[Message]:
        recognizer = self._runner.recognizer
        recognizer.frozen = remembered_by(recognizer.model).frozen = frozen
        yield from self._saved()
        return {"frozen": frozen}

    def _pose(self, pose: WirePose | None, sensor: Text | None = None, keep: bool = True) -> Steps[Message]:
        """A moving robot's poses come often, and must not wait for the disk. The heartbeat saves them."""
        self._intake.set_pose(sensor, pose and pose.pose(), keep)
        if keep:
            now = monotonic()
            lately = {name: when for name, when in self._posed.items() if now - when < _MOVING}
            self._posed = lately | {sensor: now}
            if sensor not in lately:
                yield from self._saved()
        return {}

    def _saved(self) -> Steps[None]:
        with suppress(SaveError):  # it is in effect, and the status tells that saving fails
            yield self._runner.recognizer.model.save(wait=False)


def _encoded(reply: Message, outcome: Future[Message]) -> bytes:
    try:
        return protocol.encode({**reply, "ok": True, **outcome.result()})
    except (InputError, ServiceError) as error:
        code, message = getattr(error, "code", "bad_request"), str(error)
        message += "; the change is in effect, and the service keeps trying" if code == SaveError.code else ""
    except Exception as error:
        log.exception("a command failed")
        code, message = "internal", f"the command failed: {error!r}"
    return protocol.encode({**reply, "ok": False, "code": code, "error": message})
