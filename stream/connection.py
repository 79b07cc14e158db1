"""Opening sockets, on the service's side and on its peers'."""

import logging
import socket
from contextlib import ExitStack, suppress
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

import zmq
from typing_extensions import Self
from zmq.utils.monitor import parse_monitor_message

from ..device.skeleton import InputError
from ..models.validation import unexpected
from . import protocol
from .admission import Admission, GuardedSocket
from .keys import Keys
from .protocol import COMMANDS, EVENTS, FRAMES, HOST, MAX_BACKLOG, MAX_PORT, ServiceError

log = logging.getLogger(__name__)

_ATTEMPTS = 100  # at finding a run of free ports
_LINGER_MS = 500  # for the last events to leave a closing service
_EVERY_ADDRESS = ("", "0.0.0.0")

# How a first attempt to connect may end.
_ACCEPTED_OR_ABSENT = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_CLOSED
_UNLISTED = zmq.EVENT_HANDSHAKE_FAILED_AUTH
_HUNG_UP = zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
_GREETING = b"\xff" + bytes(8) + b"\x7f\x03"  # the signature and major version, after which a peer sends all of its own
_HANDSHAKE_MS = 1000


class Listening(NamedTuple):
    """The service's three sockets, and with keys the thread that admits their peers."""

    port: int
    commands: zmq.Socket
    frames: zmq.Socket
    events: zmq.Socket
    authenticator: Admission | None = None

    def close(self) -> None:
        for own in (self.commands, self.frames, self.events):
            own.close()
        if self.authenticator:
            self.authenticator.stop()  # last, since a socket without one admits any key


class Closeable:
    """A context manager that releases the `_resources` which its constructor gathered."""

    _resources: ExitStack

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def listening_address(host: str, keys: str | Path | None = None, insecure: bool = False) -> str:
    """The numeric address for a service to bind, if it may. Bind this, since the name could resolve anew."""
    if keys is not None:
        Keys(keys).service()
    address = resolve(host)
    if keys is None and not insecure and not ip_address(address).is_loopback:
        raise InputError(
            f"host: {host if host == address else f'{host!r} ({address})'} is beyond loopback, so it needs --keys, "
            "from `posewords keys new`, or --insecure to trust all who can reach it"
        )
    return address


def resolve(host: str) -> str:
    """A host's IPv4 address. The empty name means every address of this machine, as 0.0.0.0 does."""
    try:
        return socket.gethostbyname(host)
    except (OSError, TypeError, ValueError):
        raise InputError(f"cannot listen on {host!r}: expected a known host name or an IPv4 address") from None


def listen(
    context: zmq.Context, host: str, port: int, keys: str | Path | None = None, insecure: bool = False
) -> Listening:
    """Bind the service's sockets. Port 0 finds a free run of ports, with one to spare for a console.

    With `keys`, only allowed clients get in, whatever `insecure` says. Close the result before the context.
    """
    _check_port(port, lowest=0)
    address = listening_address(host, keys, insecure)
    authenticator = None if keys is None else Admission(context, keys)
    try:
        return _bind_run(context, address, port, authenticator)._replace(authenticator=authenticator)
    except (OSError, zmq.ZMQError) as error:
        if authenticator:
            authenticator.stop()
        taken = error.errno == zmq.EADDRINUSE
        cause = "one is in use; stop the service that is running, or choose another port" if taken else error
        raise InputError(f"cannot listen on {host}, ports {port} to {port + EVENTS}: {cause}") from None


def connect(
    context: zmq.Context, kind: int, host: str, port: int, offset: int, keys: str | Path | None = None,
    pinging: str | None = None,
) -> zmq.Socket:  # fmt: skip
    """A socket to the service. It queues nothing while there is no connection, so nothing stale is sent later.

    A service that is there and turns us away raises ServiceError. One that is not there yet is no error.
    With `pinging`, the id of its owner, it sends heartbeats, and reconnects if they go unanswered.
    """
    _check_port(port, lowest=1)
    with ExitStack() as undo:
        peer, target = undo.enter_context(_peer(context, kind, keys, pinging)), _target(host)
        with peer.get_monitor_socket(_ACCEPTED_OR_ABSENT | _UNLISTED | _HUNG_UP) as monitor:
            try:
                peer.connect(f"tcp://{target}:{port + offset}")
                outcome = parse_monitor_message(monitor.recv_multipart())["event"] if monitor.poll(_HANDSHAKE_MS) else 0
            except zmq.ZMQError:
                raise unexpected("host", "a host name or an IPv4 address", host) from None
            finally:
                peer.disable_monitor()
        if cause := _refusal(outcome, target, port + offset, keys):
            raise ServiceError(f"the service at {host}:{port} {cause}", "refused")
        undo.pop_all()
    return peer


def dial(context: zmq.Context, kind: int, host: str, port: int, keys: str | Path | None) -> zmq.Socket:
    """A socket to this very port, in the place of one from `connect` whose link is lost. It does not wait."""
    peer = _peer(context, kind, keys)
    peer.connect(f"tcp://{_target(host)}:{port}")
    return peer


def _target(host: str) -> str:
    return HOST if host in _EVERY_ADDRESS else host


def _peer(context: zmq.Context, kind: int, keys: str | Path | None, pinging: str | None = None) -> zmq.Socket:
    """Only a command socket may ping: `server.peers` says why. The owners of the others notice a silence."""
    with ExitStack() as undo:
        peer, patience = undo.enter_context(context.socket(kind)), round(1000 * protocol.LINK_TIMEOUT)
        peer.linger, peer.rcvhwm, peer.immediate = 0, MAX_BACKLOG, kind != zmq.SUB
        peer.connect_timeout = peer.handshake_ivl = patience
        if pinging is not None:
            peer.routing_id = protocol.PINGING + pinging.encode()
            peer.heartbeat_ivl, peer.heartbeat_timeout = patience // 6, patience
            peer.heartbeat_ttl = round(1000 * protocol.PEER_TIMEOUT)  # heeded only if a ping was the last to arrive
        if keys is not None:
            Keys(keys).secure(peer)
        undo.pop_all()
    return peer


def _refusal(outcome: int, host: str, port: int, keys: str | Path | None) -> str | None:
    """Why a handshake failed, if keys are the reason."""
    if outcome == _UNLISTED:
        return f"does not allow the keys in {keys}; `posewords keys list` shows whom it allows"
    match _mechanism(host, port) if outcome & _HUNG_UP else None:
        case b"CURVE" if keys is None:
            return "needs keys: give --keys, a folder from `posewords keys add`"
        case b"CURVE":
            return f"is not the one that the keys in {keys} were made for"
        case b"NULL" if keys is not None:
            return "runs without keys: start it with --keys, or leave them out here"
    return None


def _mechanism(host: str, port: int) -> bytes | None:
    """The security that a socket names in its ZMTP greeting. ZeroMQ often hangs up before its peer has read that."""
    with suppress(OSError), socket.create_connection((host, port), _HANDSHAKE_MS / 1000) as line:
        line.sendall(_GREETING)
        with line.makefile("rb") as answer:
            return answer.read(32)[12:].rstrip(b"\0")
    return None


def _check_port(port: int, lowest: int) -> None:
    if not isinstance(port, int) or not lowest <= port <= MAX_PORT:
        raise unexpected("port", f"a whole number from {lowest} to {MAX_PORT}", port)


def _free_run(address: str) -> int:
    """A port that is free, as is the console's above it. Binding will tell about those between."""
    with socket.socket() as first, socket.socket() as console:
        first.bind((address, 0))
        port = first.getsockname()[1]
        console.bind((address, port + protocol.CONSOLE))
    return port


def _bind_run(context: zmq.Context, address: str, port: int, admission: Admission | None) -> Listening:
    for _ in range(0 if port else _ATTEMPTS):
        with suppress(OSError, OverflowError, zmq.ZMQError):
            return _bind(context, address, _free_run(address), admission)
    return _bind(context, address, port or _free_run(address), admission)


def _bind(context: zmq.Context, address: str, port: int, admission: Admission | None) -> Listening:
    new = partial(context.socket, socket_class=GuardedSocket if admission else zmq.Socket)
    sockets = {COMMANDS: new(zmq.ROUTER), FRAMES: new(zmq.PULL), EVENTS: new(zmq.XPUB)}
    sockets[EVENTS].sndhwm = MAX_BACKLOG
    sockets[COMMANDS].router_handover = True  # a peer that reconnects gets the replies that it is waiting for
    sockets[COMMANDS].rcvhwm = sockets[FRAMES].rcvhwm = protocol.MAX_INBOX
    try:
        for offset, own in sockets.items():
            own.linger, own.maxmsgsize = _LINGER_MS, protocol.MAX_TRANSPORT
            own.tcp_keepalive, own.tcp_keepalive_idle, own.tcp_keepalive_intvl, own.tcp_keepalive_cnt = 1, 5, 2, 5
            if admission:
                admission.guard(own, port + offset)
            own.bind(f"tcp://{address}:{port + offset}")
    except zmq.ZMQError:
        for own in sockets.values():
            own.close()
        raise
    return Listening(port, sockets[COMMANDS], sockets[FRAMES], sockets[EVENTS])
