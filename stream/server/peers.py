"""The TCP connections behind the sockets on which the service receives, and hanging up on those that are dead.

The service cannot ping on those sockets. A ping to a sender that has closed resets the connection, and so discards the
end of its replay; and a socket whose queue is full reads no answers. So peers ping, and the kernel says when they did.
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
    """The connections of the peers that have said that they send heartbeats."""

    def __init__(self) -> None:
        self._connections: dict[int, Connection] = {}

    def add(self, connection: Connection) -> None:
        self._connections[connection.descriptor] = connection

    def drop_dead(self) -> None:
        self._connections = {number: each for number, each in self._connections.items() if each.open}
        for connection in self._connections.values():
            connection.hang_up_if_silent()
