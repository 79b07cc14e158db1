"""Who may use a service that has keys, from the handshake until the key is revoked.

ZeroMQ asks only at the handshake, and cannot drop one peer. But each message tells its sender's key and its connection,
and a peer gets nothing before it has sent something. So we note both, and shut down the TCP connection ourselves.
"""

import logging
import socket
import threading
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import zmq

from .keys import Keys

log = logging.getLogger(__name__)

INTERVAL = 0.5  # seconds between two looks at the folder


class GuardedSocket(zmq.Socket):
    """A bound socket on which whatever comes under a revoked key arrives empty, and so is refused."""

    admission: "Admission | None" = None
    port = 0

    def recv(self, flags: int = 0, copy: bool = True, track: bool = False) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        frame = super().recv(flags, copy=False, track=track)
        if self.admission and not self.admission.passes(frame, self.port):
            frame = zmq.Frame(b"")
        return frame.bytes if copy else frame


class Admission:
    """Admits the service's own key and those that its folder allows now. pyzmq's own list is read only once."""

    def __init__(self, context: zmq.Context, folder: str | Path) -> None:
        from zmq.auth.thread import ThreadAuthenticator  # it loads asyncio, which a client can do without

        self._keys = Keys(folder)
        public, self._secret = self._keys.service()
        self._own = public.decode()
        self._allowed = {self._own}
        self._peers: dict[tuple[int, Any], Any] = {}  # for our port and a connection's descriptor, its key
        self._reading, self._stopped = threading.Lock(), threading.Event()
        self._authenticator = ThreadAuthenticator(context)
        self._authenticator.configure_curve_callback(credentials_provider=SimpleNamespace(callback=self._admits))
        self._authenticator.start()
        self._watcher = threading.Thread(target=self._watch, name="posewords-keys", daemon=True)
        self._watcher.start()

    def guard(self, own: zmq.Socket, port: int) -> None:
        """Prepare a GuardedSocket that is about to be bound to this port."""
        own.curve_server, own.curve_secretkey = True, self._secret  # it hangs up on a peer that is not encrypted
        own.admission, own.port = self, port
        if own.type == zmq.XPUB:
            own.xpub_verbose = True  # or we would hear only of a topic's first subscriber

    def passes(self, frame: zmq.Frame, port: int) -> bool:
        """Note whose connection a message came by, and say whether that key is still allowed."""
        try:
            key = self._peers[port, frame.get(zmq.SRCFD)] = frame.get("User-Id")  # pyright: ignore[reportArgumentType]
        except zmq.ZMQError:  # ZeroMQ's own notice that a subscriber has left
            return True
        return key in self._allowed

    def stop(self) -> None:
        self._stopped.set()
        self._watcher.join()
        self._authenticator.stop()

    def _admits(self, _domain: str, key: bytes) -> bool:
        self._read(quiet=False)
        if not (allowed := key.decode() in self._allowed):
            log.warning("refused a client whose key is not allowed: %s", key.decode())
        return allowed

    def _read(self, quiet: bool) -> None:
        with self._reading:
            try:
                self._allowed = {self._own, *(key.decode() for key in self._keys.allowed(quiet).values())}
            except OSError as error:  # it would end the thread
                self._allowed = {self._own}
                log.error("clients are refused, since the allowed keys cannot be read: %s", error)

    def _watch(self) -> None:
        while not self._stopped.wait(INTERVAL):
            self._read(quiet=True)
            for (port, descriptor), key in self._peers.copy().items():
                if key not in self._allowed and self._peers.pop((port, descriptor)) == key and _cut(port, descriptor):
                    log.warning("ended a connection whose key is no longer allowed: %s", key)


def _cut(port: int, descriptor: int) -> bool:
    """End a connection, if it is still one to our port. The descriptor stays ZeroMQ's to close."""
    with suppress(OSError):
        line = socket.socket(fileno=descriptor)
        try:
            if line.family == socket.AF_INET and line.getsockname()[1] == port:
                line.shutdown(socket.SHUT_RDWR)
                return True
        finally:
            line.detach()
    return False
