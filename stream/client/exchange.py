"""A client's waiting: for a socket, and for the reply to a command."""

import math
import uuid
from time import monotonic

import zmq

from .. import protocol
from ..connection import ServiceError
from ..protocol import Message


def ready(socket: zmq.Socket, deadline: float, condition: int = zmq.POLLIN) -> bool:
    """Whether a socket is ready by the deadline. Polls are short, since Windows holds Ctrl-C until one ends."""
    while True:
        left = max(0.0, deadline - monotonic())
        if socket.poll(math.ceil(1000 * min(left, 0.2)), condition):
            return True
        if left == 0:
            return False


def exchange(socket: zmq.Socket, request: Message, timeout: float, patience: float = 0.0) -> Message | None:
    """The reply to a request on a DEALER, or None after `timeout` seconds of silence.

    For up to `patience` seconds more, a service that answers `status` meanwhile is taken to be at work on it.
    """
    tag, probe = uuid.uuid4().bytes, uuid.uuid4().bytes
    asked = heard = probed = monotonic()
    if not ready(socket, asked + timeout, zmq.POLLOUT):
        return None
    socket.send_multipart([tag, b"", protocol.encode(request)])
    sent = monotonic()
    while (deadline := min(heard, asked + patience) + timeout) > monotonic():
        if not ready(socket, min(deadline, probed + timeout / 3) if patience else deadline):
            probed = monotonic()
            if patience and socket.poll(0, zmq.POLLOUT):
                socket.send_multipart([probe, b"", protocol.encode({"op": "status"})])
            continue
        first, *_, body = socket.recv_multipart()  # it may be the late answer to a command that timed out
        if first == tag:
            return protocol.decode_answer(body)
        if first == probe:
            heard = monotonic()
            if protocol.decode_answer(body)["uptime"] < 0.99 * (probed - sent):  # two hosts' clocks may drift
                raise ServiceError("the service restarted before it answered; look whether it did as told", "lost")
    return None
