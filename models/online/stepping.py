"""Hands skeletons to the compiled pass, a batch at a time."""

import struct
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import JOINTS, Floats, Frame
from ..compiling import aligned
from ..holding import bound
from ..postures.featurizer import View, view_of
from ..repair.steps import SensorState
from ..state import ModelState
from .pipeline import BATCH, MOST_SENSORS, Batch, process
from .track import BodyPool, Track

_UNRATED = np.full(len(JOINTS), np.nan, np.float32).tobytes()
_ROTATION, _ORIGIN = struct.Struct("9d"), struct.Struct("3d")


class Labels(NamedTuple):
    """For each frame of a recording, the cluster (-1 for none) and the novelty."""

    cluster: NDArray[np.int64]
    novelty: NDArray[np.float64]


class Viewpoint(NamedTuple):
    """A View as the batch holds it. `stated` says whether the vertical is given."""

    rotation: bytes
    origin: bytes
    moving: bool
    stated: bool


class Stepper:
    """Owns the kernel's batch, of which `settings` and `raw_events` are views.

    One skeleton is written and read by `struct`, which takes a fraction of NumPy's time for so little.
    """

    def __init__(
        self, state: ModelState, pool: BodyPool, tilt: float | None, moving: bool, false_alarms: float
    ) -> None:
        self._table, self._normal, self._pool, self._tilt, self._moving = state.table, state.normal, pool, tilt, moving
        self._batch = batch = aligned(Batch.array(false_alarms=false_alarms))
        self.settings, self.raw_events = batch["settings"], batch["buffer"]["events"][0]
        self._entries, self._answers, self._sensors = batch["entries"][0], batch["answers"][0], batch["sensors"][0]
        self._entry, self._entry_bytes = struct.Struct(_format(self._entries.dtype)), self._entries.view("u1").data
        self._answer, self._answer_bytes = struct.Struct(_format(self._answers.dtype)), self._answers.view("u1").data
        self._rows: OrderedDict[str, int] = OrderedDict()  # of each sensor's state, the longest unheard first
        self._free_rows = list(range(MOST_SENSORS))
        self._usual = _viewpoint(view_of(tilt=tilt or 0, moving=moving), tilt is not None)
        self._bodies = self._knowledge = None  # to which the kernel is bound

    def viewpoint(self, frame: Frame) -> Viewpoint:
        if frame.up is None and frame.pose is None:
            return self._usual
        view = view_of(frame.up, frame.pose, self._tilt or 0, self._moving)
        return _viewpoint(view, frame.up is not None or self._tilt is not None)

    def sensor_row(self, sensor: str) -> int:
        """Where the repairs keep what they learn of a sensor. At the limit, the longest unheard is forgotten."""
        rows = self._rows
        if sensor not in rows:
            row = rows[sensor] = self._free_rows.pop() if self._free_rows else rows.popitem(last=False)[1]
            self._sensors[row] = SensorState.one()
        rows.move_to_end(sensor)
        return rows[sensor]

    def forget(self, sensor: str) -> None:
        if sensor in self._rows:
            self._free_rows.append(self._rows.pop(sensor))

    def put(
        self, n: int, row: int, sensor: int, time: float, joints: Floats, confidence: Floats | None, view: Viewpoint
    ) -> None:
        """Make a skeleton the batch's nth, with the rows of its body and its sensor."""
        rotation, origin, moving, stated = view
        sure, entry = _UNRATED if confidence is None else confidence.tobytes(), self._entry
        entry.pack_into(
            self._entry_bytes, n * entry.size, time, joints.tobytes(), rotation, origin, moving, sure, row, sensor,
            stated,
        )  # fmt: skip

    def step(self, first: int, end: int) -> tuple[int, int]:
        """Take skeletons until one has raw events. Returns where it stopped, and how many those are."""
        if self._bodies is not self._pool.bodies or self._knowledge is not self._table.knowledge:
            self._bodies, self._knowledge = self._pool.bodies, self._table.knowledge
            self._process = bound(process, (self._batch, self._bodies, self._knowledge, self._normal.arrays))
        return self._process(first, end)

    def answer(self, n: int) -> tuple[Any, ...]:
        """The fields of the nth Answer."""
        return self._answer.unpack_from(self._answer_bytes, n * self._answer.size)

    def run(self, track: Track, times: NDArray, joints: Floats, confidence: NDArray, out: Labels) -> Iterator[NDArray]:
        """Label one body's skeletons. Yields raw events, on which the caller acts before the next skeleton is taken."""
        entries, skeletons, slots = self._entries, self._entries["skeleton"], self._answers["slot"]
        self.put(0, track.row, self.sensor_row(track.sensor), 0.0, joints[0], None, self._usual)
        as_bytes = entries.view("u1").reshape(BATCH, -1)
        as_bytes[1 : len(times)] = as_bytes[0]
        for start in range(0, len(times), BATCH):
            block = slice(start, start + BATCH)
            clusters, done, count = out.cluster[block], 0, len(times[block])
            skeletons["time"][:count], skeletons["joints"][:count] = times[block], joints[block]
            entries["confidence"][:count] = confidence[block]
            while done < count:
                upto, raised = self.step(done, count)
                clusters[done:upto] = self._table.ids[slots[done:upto]]
                track.last_seen, done = float(times[start + upto - 1]), upto
                if raised:
                    yield self.raw_events[:raised]
                    clusters[upto - 1] = self._table.ids[track.state["answer"]]
            out.novelty[block] = self._answers["novelty"][:count]


def _viewpoint(view: View, stated: bool) -> Viewpoint:
    first, second, third = view.rotation
    return Viewpoint(_ROTATION.pack(*first, *second, *third), _ORIGIN.pack(*view.origin), view.moving, stated)


def _format(dtype: np.dtype) -> str:
    """A record's format for `struct`. The fields of a record within it count as its own, and an array is bytes."""
    if dtype.shape:
        return f"{dtype.itemsize}s"
    if not dtype.fields:
        return "q" if dtype == np.int64 else dtype.char
    starts = [field[1] for field in dtype.fields.values()]
    ends = [*starts[1:], dtype.itemsize]
    fields = zip(dtype.fields.values(), ends, strict=True)
    return "".join(f"{_format(kind)}{end - start - kind.itemsize}x" for (kind, start, *_), end in fields)
