"""One body's state between frames."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import JOINTS, BodyId, Floats
from ..episodes import MOST_FRAMES, Clip
from ..events import Activity
from ..lessons import kernels as lesson_kernels
from ..postures import kernels as posture_kernels
from ..postures.featurizer import fresh_memory
from . import kernels as cluster_kernels
from .capture import Capture
from .clusters import ClusterEntry, ClusterTable


@dataclass(slots=True)
class OpenEpisode:
    """It ends under the name with which it started."""

    id: int
    cluster: ClusterEntry
    name: str | None
    start: float
    utc: float
    description: str | None = None


class Track:
    """The arrays in which the kernels follow one body, and the calls that advance them."""

    def __init__(
        self, sensor: str, body: BodyId, time: float, view: NDArray[np.float64], table: ClusterTable,
        settings: NDArray[np.float64],
    ) -> None:  # fmt: skip
        self.sensor, self.body = sensor, body
        self.last_seen = self.episode_floor = time
        self.view, self._table, featurizer = view, table, table.featurizer
        self.capture: Capture | None = None
        self.latest: Activity | None = None
        self.episode: OpenEpisode | None = None
        self.last_position: tuple[float, float, float] | None = None

        states = np.zeros(1, cluster_kernels.TRACK)
        self.state = state = states[0]
        state["current"] = state["episode"] = state["settled"] = state["label"] = -1
        state["clock"] = state["since"] = state["fitted"] = time
        state["judged"] = time - 1.01 * cluster_kernels.TICK
        state["fell"] = -np.inf
        state["scores"] = np.inf
        self.moments = np.full((cluster_kernels.HISTORY + 2, 2 * table.size), np.nan, np.float32)
        self.moments[-1] = 0
        self._tape = np.zeros(MOST_FRAMES, cluster_kernels.TAPE)
        self._history = np.full((lesson_kernels.BLOCKS + 1, table.size), np.nan, np.float32)
        self._vote = np.full(lesson_kernels.EDITION + 1, -np.inf)
        self._featurize = partial(posture_kernels.featurize, featurizer.trig, featurizer.cuts, fresh_memory())
        self.judge = partial(cluster_kernels.judge, states, self.moments, self._tape, settings, *table.arrays())

        # One frame's inputs and outputs, allocated once.
        self._time, self._joints = np.empty(1), np.empty((1, len(JOINTS), 3), np.float32)
        self.posture = featurizer.empty(1)
        self._answer = np.empty((1, 3))
        self._answer_row, self._position = self._answer[0], self.posture.notes[0, :3]

    def step(self, time: float, joints: Floats, view: NDArray[np.float64]) -> list[float]:
        """Take one frame. Returns the slot, the novelty and what happened."""
        times, (cells, shares, notes) = self._time, self.posture
        times[0] = time
        self._joints[0] = joints
        self.look(times, self._joints, view, cells, shares, notes)
        self.judge(times, shares, notes, self._answer)
        return self._answer_row.tolist()

    def look(
        self, times: NDArray, joints: Floats, view: NDArray, cells: NDArray, shares: Floats, notes: NDArray
    ) -> None:
        """Featurize the next frames, and note what the lesson makes of them."""
        self._featurize(times, joints, view, cells, shares, notes)
        if follow := self._table.follow:
            follow(self._history, self._vote, times, shares, notes)

    def position(self) -> tuple[float, float, float] | None:
        """Where the body was in the frame that `step` took last."""
        x, y, z = self._position.tolist()
        if x != x:
            return None
        self.last_position = (x, y, z)
        return self.last_position

    def plunging(self) -> bool:
        """Whether the body was last seen at what may be the start of a fall."""
        return self.posture.notes[0, posture_kernels.FALL] == posture_kernels.PLUNGING

    def shares(self, oddest: bool = False) -> Floats:
        """The quick average of the body's feature shares when enough of it was last seen, or when it was oddest."""
        row = (self.state["oddest"] if oddest else self.state["ticks"] - 1) % cluster_kernels.HISTORY
        return self.moments[row, : self.moments.shape[1] // 2]

    def clip(self, start: float, end: float) -> Clip:
        """What the tape still holds of a stretch of time."""
        taped = int(self.state["taped"])
        rows = np.arange(max(taped - MOST_FRAMES, 0), taped) % MOST_FRAMES
        times = self._tape["time"][rows]
        kept = slice(times.searchsorted(start), times.searchsorted(end, "right"))
        joints = self._tape["joints"][rows[kept]].reshape(-1, len(JOINTS), 3)
        return Clip(times[kept] - times[kept][:1], joints, not self.view[3, 3])

    def redirect(self, entry: ClusterEntry, into: ClusterEntry | None) -> None:
        """A cluster was merged or forgotten."""
        for field in ("current", "episode", "settled", "label"):
            if self.state[field] == entry.slot:
                self.state[field] = into.slot if into else -1
        scores = self.state["scores"]
        if into:
            scores[into.slot] = min(scores[into.slot], scores[entry.slot])
        scores[entry.slot], self.state["own"][entry.slot] = np.inf, 0
        if self.episode and self.episode.cluster is entry and into:
            self.episode.cluster = into
