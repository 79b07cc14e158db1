"""Opening sockets, on the service's side and on its peers', and the errors of talking to a service."""

import socket
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import zmq

from ..device.skeleton import InputError
from .protocol import COMMANDS, CONSOLE, EVENTS, FRAMES, MAX_BACKLOG, MAX_PORT, MAX_TRANSPORT, unexpected

_ATTEMPTS = 100  # at finding a run of free ports
_FAREWELL_MS = 500  # for the last events to leave a closing service


class ServiceError(RuntimeError):
    """The service refused a command or could not be reached. `code` says why, for programs."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class ServiceTimeout(ServiceError, TimeoutError):
    """The service was silent for too long. The client or sender can still be used, and reconnects by itself."""

    def __init__(self, host: str, port: int, seconds: float) -> None:
        message = f"no answer from a service at {host}:{port} within {seconds:g} s: is `posewords serve` running there?"
        super().__init__(message, "timeout")


class Listening(NamedTuple):
    """The service's three sockets."""

    port: int
    commands: zmq.Socket
    frames: zmq.Socket
    events: zmq.Socket

    def close(self) -> None:
        for own in (self.commands, self.frames, self.events):
            own.close()


def listen(
    context: zmq.Context, host: str, port: int, keys: str | Path | None = None, insecure: bool = False
) -> Listening:
    """Bind the service's sockets. Port 0 finds a free run of ports, with one to spare for a console."""
    _check_port(port, lowest=0)
    try:
        address = socket.gethostbyname(host)
        for _ in range(0 if port else _ATTEMPTS):
            with suppress(OSError, OverflowError, zmq.ZMQError):
                return _bind(context, address, _free_run(address))
        return _bind(context, address, port or _free_run(address))
    except (OSError, UnicodeError, zmq.ZMQError) as error:
        taken = getattr(error, "errno", None) == zmq.EADDRINUSE
        cause = "one is in use; stop the service that is running, or choose another port" if taken else error
        raise InputError(f"cannot listen on {host}, ports {port} to {port + EVENTS}: {cause}") from None


def connect(
    context: zmq.Context, kind: int, host: str, port: int, offset: int, keys: str | Path | None = None
) -> zmq.Socket:
    """A socket to the service. It queues nothing while there is no connection, so nothing stale is sent later."""
    _check_port(port, lowest=1)
    peer = context.socket(kind)
    peer.linger, peer.rcvhwm, peer.immediate = 0, MAX_BACKLOG, kind != zmq.SUB
    try:
        peer.connect(f"tcp://{host}:{port + offset}")
    except zmq.ZMQError:
        peer.close()
        raise unexpected("host", "a host name or an IPv4 address", host) from None
    return peer


def _check_port(port: int, lowest: int) -> None:
    if not isinstance(port, int) or not lowest <= port <= MAX_PORT:
        raise unexpected("port", f"a whole number from {lowest} to {MAX_PORT}", port)


def _free_run(address: str) -> int:
    """A port that is free, as is the console's above it. Binding will tell about those between."""
    with socket.socket() as first, socket.socket() as console:
        first.bind((address, 0))
        port = first.getsockname()[1]
        console.bind((address, port + CONSOLE))
    return port


def _bind(context: zmq.Context, address: str, port: int) -> Listening:
    sockets = {COMMANDS: context.socket(zmq.ROUTER), FRAMES: context.socket(zmq.PULL), EVENTS: context.socket(zmq.XPUB)}
    sockets[EVENTS].sndhwm = MAX_BACKLOG
    try:
        for offset, own in sockets.items():
            own.linger, own.maxmsgsize = _FAREWELL_MS, MAX_TRANSPORT
            own.bind(f"tcp://{address}:{port + offset}")
    except zmq.ZMQError:
        for own in sockets.values():
            own.close()
        raise
    return Listening(port, *sockets.values())
