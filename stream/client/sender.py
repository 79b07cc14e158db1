"""Pushes frames to a service, and sends again those that a lost link took with it."""

import logging
import uuid
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from time import monotonic

import zmq

from ...device.skeleton import Frame
from .. import protocol
from ..connection import Closeable, connect, dial
from ..protocol import COMMANDS, FRAMES, HOST, PORT, Message, ServiceTimeout, encode_end, encode_frame

log = logging.getLogger(__name__)

MAX_UNCONFIRMED = 20_000  # messages that are kept until the service has taken them
_ASK_EVERY = 0.25  # seconds between requests for a receipt
_MOST_UNANSWERED = 10  # then they become rare, so as not to fill the queue of a service that has stalled
_LAST_CHANCE = 1.0  # seconds for which closing waits for a service that has hung up
_WAIT_MS = 2  # between looks at a service that we wait for
_NOBLOCK, _EVENTS, _POLLIN, _POLLOUT = map(int, (zmq.NOBLOCK, zmq.EVENTS, zmq.POLLIN, zmq.POLLOUT))


class Sender(Closeable):
    """Sends frames to the service at `port`. Use it from one thread. `keys` is a folder from `posewords keys`.

    It waits for a service that is busy or has yet to start rather than drop a frame. While a link is lost it keeps
    the frames, and sends them when it has reconnected. After `timeout` seconds of either it raises ServiceTimeout, and
    can still be used. Closing waits until the service has taken everything, or has taken nothing for that long.
    """

    def __init__(
        self, port: int = PORT, host: str = HOST, *, timeout: float = 5.0, keys: str | Path | None = None
    ) -> None:
        self.host, self.port, self.timeout, self._keys = host, port, timeout, keys
        self._id, self._seq, self._context = uuid.uuid4().hex[:16], 0, zmq.Context()
        self._unsent: deque[tuple[int, bytes]] = deque()
        self._unconfirmed: deque[tuple[int, bytes]] = deque()
        self._link_callbacks: list[tuple[str, Callable[[], object]]] = []
        self._receipt: Message = {}  # the latest
        self._lost: float | None = None  # when the link was, or when that was last raised
        self._unanswered = 0
        self._disconnects, self._stalled, self._asked, self._tended = 0, 0.0, 0.0, monotonic()
        with ExitStack() as resources:
            resources.callback(self._context.destroy)
            self._use(connect(self._context, zmq.PUSH, host, port, FRAMES, keys))
            resources.callback(lambda: self._socket.disable_monitor())
            self._commands = connect(self._context, zmq.DEALER, host, port, COMMANDS, keys, pinging=self._id)
            self._tend()
            resources.callback(self._finish)
            self._resources = resources.pop_all()

    @property
    def disconnects(self) -> int:
        """How often the link was lost. Only a restart of the service loses the frames that were on their way."""
        if not self._context.closed:
            self._tend()
        return self._disconnects

    @property
    def renamed(self) -> dict[str, str]:
        """For each sensor whose name another sender was using, the name of its stream. `flush` brings it up to date."""
        return self._receipt.get("renamed", {})

    def on_link(
        self, *, lost: Callable[[], object] | None = None, restored: Callable[[], object] | None = None
    ) -> None:
        """Call back, while frames are being sent, when the service has gone or taken none for three seconds, and after.

        From then on, `send` raises ServiceTimeout for a lost link only when it can keep no more frames.
        """
        self._link_callbacks += [(link, call) for link, call in (("lost", lost), ("restored", restored)) if call]

    def send(self, frame: Frame) -> None:
        """Send one frame."""
        self._push(encode_frame(frame, self._stamp()))

    def end(self, sensor: str) -> None:
        """End a sensor's stream, which closes its episodes."""
        self._push(encode_end(sensor, self._stamp()))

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
        self._wait(lambda: not self._unsent)
        return counts

    def flush(self) -> None:
        """Wait until the service has taken all that was sent. Raises ServiceTimeout if it takes none for too long."""
        self._wait(lambda: not (self._unsent or self._unconfirmed))

    def _stamp(self) -> Message:
        return {"sender": self._id, "seq": self._seq + 1, "sent": monotonic()}

    def _push(self, data: bytes) -> None:
        self._tend()
        if self._lost is not None and not self._link_callbacks and monotonic() - self._lost > self.timeout:
            self._lost = monotonic()
            raise ServiceTimeout(self.host, self.port, self.timeout)
        if len(self._unsent) + len(self._unconfirmed) >= MAX_UNCONFIRMED:
            self._wait(lambda: len(self._unsent) + len(self._unconfirmed) < MAX_UNCONFIRMED)
        self._seq += 1
        self._unsent.append((self._seq, data))
        self._transmit()
        try:
            if self._unsent:
                self._wait(lambda: not self._unsent or self._lost is not None)
        except ServiceTimeout:
            self._unsent.pop()  # the caller may well send it again
            raise

    def _wait(self, done: Callable[[], bool]) -> None:
        """Until it is done, for as long as the service takes something now and then."""
        taken, deadline = self._receipt.get("taken"), monotonic() + self.timeout
        self._asked = 0.0
        while not done():
            if self._receipt.get("taken") != taken:
                taken, deadline, self._asked = self._receipt.get("taken"), monotonic() + self.timeout, 0.0
            if monotonic() > deadline:
                raise ServiceTimeout(self.host, self.port, self.timeout)
            if self._asked or self._unanswered:
                self._commands.poll(_WAIT_MS)
            self._tend(_ASK_EVERY / 10)

    def _tend(self, ask_every: float = _ASK_EVERY) -> None:
        """Read receipts, ask for the next, notice what became of the link, and send what waits."""
        now = monotonic()
        broken = self._monitor.get(_EVENTS) & _POLLIN  # pyright: ignore[reportOperatorIssue]
        if not (broken or self._unsent) and now - self._asked < ask_every == _ASK_EVERY:
            return
        # A long pause of the program is no silence of the service, which was not asked meanwhile.
        attended, self._tended = min(now - self._tended, protocol.LINK_TIMEOUT / 3), now
        self._stalled = self._stalled + attended if self._unconfirmed else 0.0
        answered = False
        while self._commands.get(_EVENTS) & _POLLIN:  # pyright: ignore[reportOperatorIssue]
            self._take_receipt(protocol.decode_answer(self._commands.recv()))
            answered = True
        if broken or (self._lost is None and self._stalled > protocol.LINK_TIMEOUT):
            self._reconnect()
        elif self._lost is not None and answered and self._socket.get(_EVENTS) & _POLLOUT:  # pyright: ignore
            self._unsent.extendleft(reversed(self._unconfirmed))
            self._unconfirmed.clear()
            self._lost, self._stalled = None, 0.0
            self._tell("restored")
        self._unanswered = 0 if answered else self._unanswered
        if now - self._asked >= (ask_every if self._unanswered < _MOST_UNANSWERED else protocol.LINK_TIMEOUT / 3):
            self._ask()
        self._transmit()

    def _ask(self) -> None:
        self._asked = monotonic()
        request = {"op": "receipt", "sender": self._id, "sent": self._asked, "echo": self._receipt.get("clock")}
        with suppress(zmq.Again):
            self._commands.send(protocol.encode(request), _NOBLOCK)
            self._unanswered += 1

    def _take_receipt(self, receipt: Message) -> None:
        if not receipt["ok"] and receipt["code"] != "unknown_op":
            return
        restarted = receipt["instance"] != self._receipt.get("instance", receipt["instance"])
        if restarted or not receipt["ok"]:  # the last run may have taken them; an older service gives no receipts
            self._unconfirmed.clear()
        while self._unconfirmed and self._unconfirmed[0][0] <= receipt["taken"]:
            self._unconfirmed.popleft()
            self._stalled = 0.0
        if receipt.get("waiting"):
            self._stalled = 0.0
        for given, name in receipt.get("renamed", {}).items() - self.renamed.items():
            log.warning("another sender uses the name %s, so this one's stream is called %s", given, name)
        self._receipt = receipt

    def _transmit(self) -> None:
        try:
            while self._unsent and self._lost is None:
                self._socket.send(self._unsent[0][1], _NOBLOCK)
                self._unconfirmed.append(self._unsent.popleft())
        except zmq.Again:
            pass

    def _use(self, socket: zmq.Socket) -> None:
        self._socket = socket
        # Not the default address, which ZeroMQ may not yet have freed after `connect` watched the handshake.
        self._monitor = socket.get_monitor_socket(zmq.EVENT_DISCONNECTED, f"inproc://{uuid.uuid4().hex}")

    def _reconnect(self) -> None:
        self._socket.disable_monitor()
        self._monitor.close(0)
        self._socket.close()
        self._use(dial(self._context, zmq.PUSH, self.host, self.port + FRAMES, self._keys))
        if self._lost is None:
            self._lost, self._disconnects = monotonic(), self._disconnects + 1
            self._tell("lost")

    def _tell(self, link: str) -> None:
        if not self._link_callbacks:
            log.warning("the link to the service at %s:%d is %s", self.host, self.port, link)
        for when, call in self._link_callbacks:
            if when == link:
                call()

    def _finish(self) -> None:
        self._tend()
        if self._lost is not None and not self._unsent:  # most likely a service that took them, and then stopped
            self.timeout = min(self.timeout, _LAST_CHANCE)
        try:
            self.flush()
        except ServiceTimeout:
            left = len(self._unsent) + len(self._unconfirmed)
            log.warning("the service at %s:%d has not confirmed the last %d frames", self.host, self.port, left)
