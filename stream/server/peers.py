"""The TCP connections behind the service's sockets, and hanging up on those that are dead.

Heartbeats travel on the command socket alone, and stand for all of their peer's connections. The queues of frames and
events can fill up, and libzmq 4.3.5 aborts the process (`!_io_error`) if it finds a ping behind a full queue after the
connection was reset. A full queue also answers no pings, so a peer that is merely busy would be taken for dead.
"""

import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import zmq

from .. import protocol

NO_CONNECTION = -1
_SOURCE = int(zmq.SRCFD)
_LAST_DATA_RECEIVED = struct.Struct("52xI")  # tcpi_last_data_recv of Linux's tcp_info, in milliseconds


def descriptor(message: zmq.Frame) -> int:
    """That of the connection by which a message came."""
    try:
        return message.get(_SOURCE)  # pyright: ignore[reportReturnType, reportArgumentType, reportCallIssue]
    except zmq.ZMQError:
        return NO_CONNECTION


class Connection:
    """One of ZeroMQ's connections. Its two addresses tell it from whatever gets its descriptor next."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor, self._addresses = descriptor, None
        with suppress(OSError, ValueError), self._borrowed() as line:
            self._addresses = line.getsockname(), line.getpeername()

    @property
    def open(self) -> bool:
        return self._addresses is not None and Connection(self.descriptor)._addresses == self._addresses

    def hang_up_if_silent(self) -> None:
        """Bytes that we have yet to read show that the silence is ours. Other systems rely on TCP's keepalive."""
        if sys.platform != "linux":
            return
        with suppress(OSError), self._borrowed() as line:
            info = line.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _LAST_DATA_RECEIVED.size)
            if _LAST_DATA_RECEIVED.unpack(info)[0] > 1000 * protocol.PEER_TIMEOUT and self.open:
                try:
                    line.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
                except BlockingIOError:
                    line.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def _borrowed(self) -> Iterator[socket.socket]:
        line = socket.socket(socket.AF_INET, socket.SOCK_STREAM, 0, self.descriptor)
        try:
            yield line
        finally:
            line.detach()


class PingingPeers:
    """The connections of the peers that have an id. A `patient` service hangs up only on those that were replaced."""

    def __init__(self, patient: bool = False) -> None:
        self._patient = patient
        self._pinging: dict[str, Connection] = {}
        self._carrying: dict[str, Connection] = {}  # frames or events
        self._abandoned: list[Connection] = []

    def pings(self, peer: str, connection: Connection) -> None:
        self._replace(self._pinging, peer, connection)

    def carries(self, peer: str, connection: Connection) -> None:
        self._replace(self._carrying, peer, connection)

    def drop_dead(self) -> None:
        for peer in [peer for peer, connection in self._pinging.items() if not connection.open]:
            del self._pinging[peer]
            if not self._patient and peer in self._carrying:
                self._abandoned.append(self._carrying.pop(peer))
        self._carrying = {peer: each for peer, each in self._carrying.items() if each.open}
        self._abandoned = [each for each in self._abandoned if each.open]
        for connection in (*self._pinging.values(), *self._abandoned):
            connection.hang_up_if_silent()

    def _replace(self, connections: dict[str, Connection], peer: str, connection: Connection) -> None:
        if before := connections.get(peer):
            self._abandoned.append(before)
        self._abandoned = [each for each in self._abandoned if each.descriptor != connection.descriptor]
        connections[peer] = connection
