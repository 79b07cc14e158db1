"""Pushes frames to a service."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import zmq

from ...device.skeleton import Frame
from ..connection import Closeable, connect
from ..protocol import FRAMES, HOST, PORT, ServiceTimeout, encode_end, encode_frame


class Sender(Closeable):
    """Sends frames to the service at `port`. Use it from one thread.

    It waits for a service that is busy or restarting rather than drop a frame, and raises ServiceTimeout after
    `timeout` seconds of that. Frames are not acknowledged: the `end` event says how many arrived.
    Closing gives what is still queued up to `timeout` seconds to leave. `keys` is a folder from `posewords keys`.
    """

    def __init__(
        self, port: int = PORT, host: str = HOST, *, timeout: float = 5.0, keys: str | Path | None = None
    ) -> None:
        self.host, self.port, self.timeout, context = host, port, timeout, zmq.Context()
        with ExitStack() as resources:
            resources.callback(context.destroy)
            self._socket = connect(context, zmq.PUSH, host, port, FRAMES, keys)
            self._socket.sndtimeo = self._socket.linger = round(1000 * timeout)
            # Not the default address, which ZeroMQ may not yet have freed after `connect` watched the handshake.
            self._monitor = self._socket.get_monitor_socket(zmq.EVENT_DISCONNECTED, "inproc://disconnects")
            resources.callback(self._socket.disable_monitor)
            self._resources = resources.pop_all()
        self._disconnects = 0

    @property
    def disconnects(self) -> int:
        """How often the service has gone away, as it does to restart. Frames that were on their way are lost."""
        return self._count_disconnects()

    def send(self, frame: Frame) -> None:
        """Send one frame."""
        self._push(encode_frame(frame))

    def end(self, sensor: str) -> None:
        """End a sensor's stream, which closes its episodes."""
        self._push(encode_end(sensor))

    def stream(self, frames: Iterable[Frame]) -> dict[str, int]:
        """Send frames as fast as they come, then end their sensors. Returns how many each sensor sent."""
        counts: dict[str, int] = {}
        try:
            for frame in frames:
                self.send(frame)
                counts[frame.sensor] = counts.get(frame.sensor, 0) + 1
        except ServiceTimeout:
            counts.clear()  # there is nobody to tell
            raise
        finally:
            for sensor in counts:
                self.end(sensor)
        return counts

    def _count_disconnects(self) -> int:
        while self._monitor.get(zmq.EVENTS) & zmq.POLLIN:  # pyright: ignore[reportOperatorIssue]
            self._monitor.recv_multipart()
            self._disconnects += 1
        return self._disconnects

    def _push(self, data: bytes) -> None:
        self._count_disconnects()  # ZeroMQ stalls once too many notices are unread
        try:
            self._socket.send(data)
        except zmq.Again:
            raise ServiceTimeout(self.host, self.port, self.timeout) from None
