"""One recording on its way through a rehearsal's service: what comes next, what time it is, and what was heard."""

import math
import threading
from collections import deque
from collections.abc import Iterator

from ...device import Frame, InputError, Source
from ...device.playback import is_live, replay
from ...models.events import Event
from ..client.blocking import Client
from ..events import End
from .robot import read
from .service import Published, SteppedService


class Replay:
    """`time` is on the clock of the first frame, and never goes back. It is `over` once its streams have been ended.

    What made it end early is its `failure`. The `listener` gathers its `events`.
    """

    def __init__(self, service: SteppedService, listener: Client, source: Source, speed: float) -> None:
        self._service, self._listener, self._source = service, listener, source
        self._stop, self._lock = threading.Event(), threading.RLock()  # a demonstration plays in another thread
        self._frames = self._timed(replay(source, speed, stop=self._stop))
        self._ahead: deque[tuple[float, Frame]] = deque()
        self._sensors: dict[str, None] = {}
        self.unpaced = speed == math.inf and not is_live(source)
        self.events: list[Event] = []
        self.failure: Exception | None = None
        self.time, self.over = 0.0, False

    def upcoming(self) -> float:
        """The time of the next frame, or else of the last, which is when the streams end."""
        with self._lock:
            self._read_ahead(1)
            return self._ahead[0][0] if self._ahead else self.time

    def advance(self, frames: int = 1) -> None:
        """Give the service up to so many frames, or end its streams if none are left."""
        with self._lock:
            self._read_ahead(frames)
            if not self._ahead:
                self._end()
                return
            due = [self._ahead.popleft() for _ in range(min(frames, len(self._ahead)))]
            self.time = due[-1][0]  # first, since a robot in another thread may look at once
            self._sensors |= {frame.sensor: None for _, frame in due}
            if refusal := self._service.take([frame for _, frame in due], self):
                self.failure = InputError(f"the service refused a frame: {refusal}")
                self._end()

    def play_demonstration(self) -> None:
        """Go on for as long as a command waits for frames, since whoever gave it cannot."""
        with self._lock:
            while not self.over and self._service.capturing():
                self.advance()

    def listen(self, published: Published) -> None:
        self.events += read(self._listener, published)

    def stop(self) -> None:
        """From any thread: wait for no more frames."""
        self._stop.set()
        if is_live(self._source):
            self._source.close()

    def close(self) -> None:
        self.stop()
        self._listener.close()

    def _end(self) -> None:
        if not self.over:
            problem = self.failure and f"the source failed: {self.failure}"
            self._service.take([End(sensor, 0, problem) for sensor in self._sensors], self)
            self._ahead.clear()
            self.over = True

    def _read_ahead(self, frames: int) -> None:
        try:
            while not self.over and len(self._ahead) < frames and (following := next(self._frames, None)):
                self._ahead.append(following)
        except Exception as error:
            self.failure = error

    def _timed(self, frames: Iterator[Frame]) -> Iterator[tuple[float, Frame]]:
        """Another sensor's clock, or one that is set back, counts on from the time that has been reached."""
        clocks: dict[str, tuple[float, float]] = {}  # for each sensor: its last frame's time, and ours less that
        now = -math.inf
        for frame in frames:
            previous, shift = clocks.get(frame.sensor) or (frame.time, now - frame.time if clocks else 0.0)
            shift += max(previous - frame.time, 0.0)
            clocks[frame.sensor] = frame.time, shift
            yield (now := max(now, frame.time + shift)), frame
