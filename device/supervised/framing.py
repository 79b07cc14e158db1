"""Turns a tracker's results into frames, whose times and ids carry on across restarts of the camera."""

import logging
from collections.abc import Generator
from contextlib import closing

from ..relinking import Linker, relabelled
from ..skeleton import Body, Frame
from .child import messages
from .job import Job, Tracked
from .upright import ADVICE, INVERTED, Upright

log = logging.getLogger(__name__)


class Framer:
    """One sensor's frames."""

    def __init__(self, sensor: str) -> None:
        self._sensor, self._linker = sensor, Linker()
        self._last: float | None = None
        self._offset, self._restarted = 0.0, False
        self._upright, self._warned = Upright(), False

    def frame(self, tracked: Tracked, elapsed: float) -> Frame:
        """`elapsed` is the time since the last frame by another clock, for when the camera's has restarted or stuck."""
        time, bodies, up, _ = tracked
        up = self._upright.mended(up, bodies.values())
        if self._upright.inverted and not self._warned:
            log.warning("%s: %s, so its vertical is negated. %s", self._sensor, INVERTED, ADVICE)
            self._warned = True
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
