"""A command under way, without any socket: when to send it, when to probe, and when to give up."""

import math
import uuid

from ...models.teaching.interface import Teaching
from .. import protocol
from ..protocol import Message, ServiceError

PATIENCE = 120.0  # seconds for which teaching may go on beyond the timeout, while the service shows that it is there


class Request:
    """One command on a DEALER. It has timed out once the `deadline` has passed; times are on any one steady clock.

    Teaching may take PATIENCE seconds longer, for as long as the service answers the `status` probes that fall `due`.
    """

    def __init__(self, op: str, arguments: Message, timeout: float, now: float) -> None:
        if arguments.get("request_id") is None:
            arguments = arguments | {"request_id": uuid.uuid4().hex}
        self._body = protocol.encode({"op": op, **arguments})
        self.tags = self._tag, self._probe_tag = uuid.uuid4().bytes, uuid.uuid4().bytes
        self.answers: list[list[bytes]] = []  # messages with those tags, which wait for `reply`
        self._patient = op in ("history", "keep") or (isinstance(op, str) and op in vars(Teaching))
        self._timeout, self._sent, self._probed = timeout, math.inf, now
        self._to_send, self._in_doubt = True, False
        self.due, self.deadline, self._last_deadline = now, now + timeout, now + timeout + PATIENCE

    def outgoing(self, now: float) -> list[bytes]:
        """The message that is `due`: first the command, and after it probes."""
        self.due = now + self._timeout / 3 if self._patient else math.inf
        if self._to_send:
            self._to_send, self._sent = False, min(self._sent, now)
            return [self._tag, b"", self._body]
        self._probed = now
        return [self._probe_tag, b"", protocol.encode({"op": "status"})]

    def reconnected(self, now: float) -> None:
        """The command may have gone with the old connection, so send it again: if it teaches, only to the same run."""
        if not self._to_send:
            self.due, self._to_send, self._in_doubt = now, not self._patient, self._patient

    def reply(self, now: float) -> Message | None:
        """Take the `answers`, and return the reply if it is among them."""
        while self.answers:
            if reply := self._take(self.answers.pop(0), now):
                return reply
        return None

    def _take(self, parts: list[bytes], now: float) -> Message | None:
        tag, message = parts[0], protocol.decode_answer(parts[-1])
        if tag == self._probe_tag:
            self.deadline = min(now + self._timeout, self._last_deadline)
            if message["uptime"] < 0.99 * (self._probed - self._sent):  # two hosts' clocks may drift
                raise ServiceError("the service restarted before it answered; look whether it did as told", "lost")
            if self._in_doubt:
                self.due, self._to_send, self._in_doubt = now, True, False
        elif not message["ok"]:
            raise ServiceError(message["error"], message["code"])
        return message if tag == self._tag else None
