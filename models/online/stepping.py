"""Hands skeletons to the compiled pass: one at a time for a live frame, and a batch at a time for a recording."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import JOINTS, Floats, Frame
from ..postures.featurizer import view_of
from ..repair.sensors import SensorStates
from ..state import ModelState
from .pipeline import Batch, process
from .track import BodyPool, Track

_UNRATED = np.full(len(JOINTS), np.nan, np.float32)


class Labels(NamedTuple):
    """For each frame of a recording, the cluster (-1 for none) and the novelty."""

    cluster: NDArray[np.int64]
    novelty: NDArray[np.float64]


class Stepper:
    """Owns the kernel's batch. `settings`, `answers` and `raw_events` are views of it."""

    def __init__(
        self, state: ModelState, pool: BodyPool, tilt: float | None, moving: bool, false_alarms: float
    ) -> None:
        self._table, self._normal, self._pool, self._tilt, self._moving = state.table, state.normal, pool, tilt, moving
        self._batch = batch = Batch.array(false_alarms=false_alarms)
        self.settings, self.raw_events = batch["settings"], batch["buffer"]["events"][0]
        self._rows, self.answers, skeletons = batch["rows"][0], batch["answers"][0], batch["skeletons"][0]
        self._times, self._joints, self._views = skeletons["time"], skeletons["joints"], skeletons["sensor"]
        self._confidences, self.repairs = batch["confidences"][0], SensorStates(batch["sensor"])
        self._views[0] = self._view = self._batch_view = view_of(tilt=tilt or 0, moving=moving)

    def set_view(self, frame: Frame) -> bool:
        """Give the batch a frame's view. Returns whether the sensor moves in an unknown way."""
        view = self._view
        if frame.up is not None or frame.pose is not None:
            view = view_of(frame.up, frame.pose, self._tilt or 0, self._moving)
        if view is not self._batch_view:
            self._views[0] = self._batch_view = view
        return view.moving

    def select(self, frame: Frame) -> None:
        """The next skeletons are of this frame's sensor."""
        self.repairs.select(frame.sensor, frame.up is not None or self._tilt is not None)

    def select_recording(self) -> None:
        """The next skeletons are of a sensor of which nothing is known."""
        self.repairs.forget("")
        self.repairs.select("", self._tilt is not None)
        self._views[0] = self._batch_view = self._view
        self._views[:] = self._views[0]

    def step(self, track: Track, time: float, joints: Floats, confidence: Floats | None = None) -> int:
        """Take one body's skeleton, as a batch of one. Returns the number of raw events."""
        self._rows[0], self._times[0], self._joints[0] = track.row, time, joints
        self._confidences[0] = _UNRATED if confidence is None else confidence
        return process(self._batch, self._pool.plain, self._table.knowledge, self._normal.plain, 0, 1)[1]

    def run(self, track: Track, times: NDArray, joints: Floats, confidence: NDArray, out: Labels) -> Iterator[NDArray]:
        """Label one body's skeletons. Yields raw events, on which the caller acts before the next skeleton is taken."""
        for start in range(0, len(times), len(self._rows)):
            block = slice(start, start + len(self._rows))
            clusters, done, count = out.cluster[block], 0, len(times[block])
            self._rows[:count], self._times[:count], self._joints[:count] = track.row, times[block], joints[block]
            self._confidences[:count] = confidence[block]
            while done < count:
                upto, raised = process(
                    self._batch, self._pool.plain, self._table.knowledge, self._normal.plain, done, count
                )
                clusters[done:upto] = self._table.ids[self.answers["slot"][done:upto]]
                track.last_seen, done = float(times[start + upto - 1]), upto
                if raised:
                    yield self.raw_events[:raised]
                    clusters[upto - 1] = self._table.ids[track.state["answer"]]
            out.novelty[block] = self.answers["novelty"][:count]
