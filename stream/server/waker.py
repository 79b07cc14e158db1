"""Wakes the service's thread from another."""

import socket
from contextlib import suppress


class Waker:
    """Can be polled beside ZeroMQ's sockets, on any system."""

    def __init__(self) -> None:
        self._reader, self._writer = socket.socketpair()

    def fileno(self) -> int:
        """Readable after `wake`."""
        return self._reader.fileno()

    def wake(self) -> None:
        with suppress(OSError):  # nobody listens any more
            self._writer.send(b".")

    def drain(self, most: int = 4096) -> int:
        """How often it was woken since the last call. Call it only when `fileno` is readable."""
        return len(self._reader.recv(most))

    def close(self) -> None:
        self._writer.close()
        self._reader.close()
