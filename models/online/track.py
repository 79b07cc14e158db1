"""The bodies that a recognizer follows: their pooled arrays, and what Python knows of each."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ...device.skeleton import BodyId, Floats
from ..detectors.taught.detector import BLOCKS
from ..episodes import MOST_FRAMES, Clip
from ..events import Activity, Position
from .arbiter import DUE, HISTORY
from .clusters import ClusterEntry
from .pipeline import Bodies, BodyState, Buffered


@dataclass(slots=True)
class OpenEpisode:
    """It ends under the name with which it started."""

    id: int
    cluster: ClusterEntry
    name: str | None
    start: float
    utc: float
    description: str | None = None


@dataclass
class Capture:
    """`done` gives the capture itself, once it has its `clip`. `spawned` are the clusters that the body spawned."""

    sensor: str
    body: BodyId
    start: float
    end: float
    clip: Clip = field(init=False)
    spawned: list[ClusterEntry] = field(default_factory=list)
    done: Future[Self] = field(default_factory=Future)


class BodyPool:
    """Lends each body a row of `bodies`. Growing replaces the arrays, so nobody may keep a view of them."""

    def __init__(self, size: int) -> None:
        shapes = (size,), (2 * size,), (size,), (HISTORY, 2 * size), (BLOCKS + 1, size)
        features = [np.zeros((1, *shape), np.float32) for shape in shapes]
        self.bodies = Bodies._make([BodyState.array(), *features, Buffered.array(MOST_FRAMES)[None]])
        self.plain, self.free = tuple(self.bodies), [0]

    def take(self, time: float) -> int:
        """The row of a body that appears now."""
        if not self.free:
            old, count = self.bodies, len(self.bodies.states)
            self.bodies = Bodies._make(np.zeros((2 * count, *array.shape[1:]), array.dtype) for array in old)
            for array, values in zip(self.bodies, old, strict=True):
                array[:count] = values
            self.plain, self.free = tuple(self.bodies), list(range(count, 2 * count))[::-1]
        bodies, row = self.bodies, self.free.pop()
        bodies.states[row], bodies.unseen_seconds[row] = BodyState.one(), 0
        bodies.smoothed_features[row] = bodies.recent[row] = bodies.taught_memory[row] = np.nan
        state = bodies.states["arbiter"][row]
        state["clock"], state["since"], state["fitted"], state["assigned_at"] = time, time, time, time - DUE
        return row


class Track:
    """One body. `moving` says whether its sensor was last driving in an unknown way."""

    def __init__(self, sensor: str, body: BodyId, time: float, moving: bool, pool: BodyPool) -> None:
        self.sensor, self.body, self.moving = sensor, body, moving
        self.last_seen = self.episode_floor = time
        self.pool, self.row = pool, pool.take(time)
        self.capture: Capture | None = None
        self.latest: Activity | None = None
        self.episode: OpenEpisode | None = None
        self.last_position: Position | None = None

    @property
    def state(self) -> Any:
        """The arbiter's."""
        return self.pool.bodies.states["arbiter"][self.row]

    def recent_features(self, oddest: bool = False) -> Floats:
        """The quick average of the body's features when enough of it was last seen, or when it was oddest."""
        tick = self.state["oddest"] if oddest else self.state["ticks"] - 1
        smoothed = self.pool.bodies.recent[self.row, tick % HISTORY]
        return smoothed[: len(smoothed) // 2]

    def clip(self, start: float, end: float) -> Clip:
        """What the skeleton buffer still holds of a stretch of time."""
        ring, count = self.pool.bodies.skeleton_buffer[self.row], int(self.pool.bodies.states["buffered"][self.row])
        rows = np.arange(max(count - MOST_FRAMES, 0), count) % MOST_FRAMES
        times = ring["time"][rows]
        kept = slice(times.searchsorted(start), times.searchsorted(end, "right"))
        return Clip(times[kept] - times[kept][:1], ring["joints"][rows[kept]], self.moving)

    def redirect(self, entry: ClusterEntry, into: ClusterEntry | None) -> None:
        """A cluster was merged or forgotten."""
        state = self.state
        for name in ("current", "episode", "settled", "label"):
            if state[name] == entry.slot:
                state[name] = into.slot if into else -1
        scores = state["scores"]
        if into:
            scores[into.slot] = min(scores[into.slot], scores[entry.slot])
        scores[entry.slot], state["own"][entry.slot] = np.inf, False
        if self.episode and self.episode.cluster is entry and into:
            self.episode.cluster = into
