"""Turns a tracker's results into frames, whose times and ids carry on across restarts of the camera."""

from collections.abc import Generator
from contextlib import closing

from ..relinking import Relinker
from ..skeleton import Body, Frame
from .child import messages
from .job import Job, Tracked


class Framer:
    """One sensor's frames."""

    def __init__(self, sensor: str) -> None:
        self._sensor, self._relinker = sensor, Relinker()
        self._last: float | None = None
        self._offset, self._restarted = 0.0, False

    def frame(self, tracked: Tracked, elapsed: float) -> Frame:
        """`elapsed` is the time since the last frame by another clock, for when the camera's has restarted or stuck."""
        time, bodies, up, _ = tracked
        if self._last is not None and (self._restarted or time + self._offset <= self._last):
            self._offset = self._last + elapsed - time
        self._last, self._restarted = time + self._offset, False
        ids = self._relinker.link(self._last, {id: body.joints for id, body in bodies.items()})
        linked = [Body(ids[id], body.joints, body.confidence, body.native) for id, body in bodies.items()]
        return Frame(self._sensor, self._last, linked, up)

    def restart(self) -> None:
        """What follows comes from a new tracker, on a new clock."""
        self._restarted = True
        self._relinker.restart()


def recorded_frames(job: Job, sensor: str) -> Generator[Frame, None, None]:
    """A frame for every picture in the job's recording."""
    framer = Framer(sensor)
    with closing(messages(job)) as heard:
        yield from (framer.frame(each, elapsed=1 / 30) for each in heard if isinstance(each, Tracked))
