"""Turns the tracker's results into frames, whose times and ids carry on across restarts of the camera."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..layouts import MAX_METRES, find_layout, from_levels
from ..relinking import Relinker
from ..skeleton import Body, Frame

Person = tuple[int, list[list[float]], list[int]]  # an id, 32 positions in millimetres and 32 confidence levels


class Tracked(NamedTuple):
    """The tracker's result for one capture, with the vertical, and the captures that were dropped since the last."""

    time: float  # seconds on the camera's clock
    people: list[Person]
    up: list[float] | None
    dropped: int


class Framer:
    """One sensor's frames."""

    def __init__(self, sensor: str) -> None:
        self._sensor, self._layout, self._relinker = sensor, find_layout("azure32"), Relinker()
        self._last: float | None = None
        self._offset, self._restarted = 0.0, False

    def frame(self, tracked: Tracked, elapsed: float) -> Frame:
        """`elapsed` is the time since the last frame by another clock, for when the camera's has restarted or stuck."""
        time, people, up, _ = tracked
        if self._last is not None and (self._restarted or time + self._offset <= self._last):
            self._offset = self._last + elapsed - time
        self._last, self._restarted = time + self._offset, False
        bodies = {id: self._body(id, joints, levels) for id, joints, levels in people}
        ids = self._relinker.link(self._last, {id: body.joints for id, body in bodies.items()})
        linked = [Body(ids[id], body.joints, body.confidence, body.native) for id, body in bodies.items()]
        return Frame(self._sensor, self._last, linked, None if up is None else self._layout.direction(up))

    def restart(self) -> None:
        """What follows comes from a new tracker, on a new clock."""
        self._restarted = True
        self._relinker.restart()

    def _body(self, id: int, positions: Sequence[Sequence[float]], levels: Sequence[int]) -> Body:
        joints = np.array(positions)
        joints[~(np.abs(joints) < 1000 * MAX_METRES).all(axis=1)] = np.nan
        return self._layout.body(id, joints, from_levels(np.array(levels, float)))
