"""Turns a tracker's results into frames, whose times and ids carry on across restarts of the camera."""

from collections.abc import Generator
from contextlib import closing

from ..relinking import Linker, relabelled
from ..skeleton import Body, Frame
from .child import messages
from .job import Job, Tracked


class Framer:
    """One sensor's frames."""

    def __init__(self, sensor: str) -> None:
        self._sensor, self._linker = sensor, Linker()
        self._last: float | None = None
        self._offset, self._restarted = 0.0, False

    def frame(self, tracked: Tracked, elapsed: float) -> Frame:
        """`elapsed` is the time since the last frame by another clock, for when the camera's has restarted or stuck."""
        time, bodies, up, _ = tracked
        if self._last is not None and (self._restarted or time + self._offset <= self._last):
            self._offset = self._last + elapsed - time
        self._last, self._restarted = time + self._offset, False
        frame = Frame(
            self._sensor, self._last, [Body(id, b.joints, b.confidence, b.native) for id, b in bodies.items()], up
        )
        return relabelled(frame, self._linker.link(frame))

    def restart(self) -> None:
        """What follows comes from a new tracker, on a new clock."""
        self._restarted = True
        self._linker.restart()


def recorded_frames(job: Job, sensor: str) -> Generator[Frame, None, None]:
    """A frame for every picture in the job's recording."""
    framer = Framer(sensor)
    with closing(messages(job)) as heard:
        yield from (framer.frame(each, elapsed=1 / 30) for each in heard if isinstance(each, Tracked))
