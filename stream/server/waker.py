"""Wakes the service's thread from another."""

import socket
from contextlib import suppress


class Waker:
    """Can be polled beside ZeroMQ's sockets, on any system."""

    def __init__(self) -> None:
        self._bell, self._rope = socket.socketpair()

    def fileno(self) -> int:
        """Readable once it has been rung."""
        return self._bell.fileno()

    def ring(self) -> None:
        with suppress(OSError):  # nobody listens any more
            self._rope.send(b".")

    def rings(self, most: int = 4096) -> int:
        """How many there were since the last call. Call it only when `fileno` is readable."""
        return len(self._bell.recv(most))

    def close(self) -> None:
        self._rope.close()
        self._bell.close()
