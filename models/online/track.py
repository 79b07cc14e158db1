"""The bodies that a recognizer follows: their pooled arrays, and what Python knows of each."""

import math
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...device.skeleton import JOINTS, BodyId, Floats, InputError, Pose
from ..catalog.records import EpisodeRecord
from ..detectors.spotting.matching import Templates, fresh_memory
from ..detectors.taught.detector import BLOCKS
from ..episodes import MOST_FRAMES, Clip
from ..events import Activity, Anomaly, Episode, Position, Ray
from ..normal_memory import sensor_key
from ..repair.furniture import PERSON
from .arbiter import DUE, HISTORY
from .meter import Meter
from .pipeline import BUFFER_TICK, Bodies, BodyState, Buffered


@dataclass(slots=True)
class OpenEpisode:
    """It ends under the name with which it started. `started` is its event, with the latest side and pointing."""

    id: int
    cluster: int
    name: str | None
    start: float
    utc: float
    confidence: float | None = None
    lead: float = 0.0  # seconds before its start that belong to its skeletons
    started: Episode | None = None
    pointed: Ray | None = None  # as its latest Pointing said


@dataclass(eq=False)
class OpenAlarm:
    """`row` is what to enter in the ledger, unless that has it already. `times` and `joints` are its clip so far."""

    started: Anomaly
    row: EpisodeRecord | None
    saved: bool = False
    peak: float = 0.0
    calmed: float | None = None  # when it ended, unless it sounds again before `waits_until`
    waits_until: float = math.inf
    times: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    joints: Floats = field(default_factory=lambda: np.empty((0, len(JOINTS), 3), np.float32))


@dataclass(eq=False)
class Capture:
    """The next seconds of one body, for a demonstration, with the clusters and the episodes that they gave rise to."""

    sensor: str
    body: BodyId
    start: float
    end: float
    utc: float
    done: Future[None] = field(default_factory=Future)
    outcome: Clip | InputError | None = None
    spawned: list[int] = field(default_factory=list)
    episodes: list[int] = field(default_factory=list)
    take: str | None = None  # the id by which it can be cancelled
    name: str | None = None  # that is being demonstrated
    seen: Clip | None = None  # its skeletons, even if the body was lost before the end

    def finish(self, outcome: Clip | InputError) -> None:
        """An error replaces a clip that has not been taken yet."""
        self.outcome = outcome
        if not self.done.done():
            self.done.set_result(None)

    def clip(self) -> Clip:
        if not isinstance(self.outcome, Clip):
            raise self.outcome or InputError("the demonstration is not over")
        return self.outcome


class BodyPool:
    """Lends each body a row of `bodies`. Growing replaces the arrays, so nobody may keep a view of them."""

    def __init__(self, size: int, templates: Templates) -> None:
        shapes = (size,), (2 * size,), (size,), (HISTORY, 2 * size), (BLOCKS + 1, size)
        features = [np.zeros((1, *shape), np.float32) for shape in shapes]
        self.bodies = Bodies._make(
            [BodyState.array(), *features, Buffered.array(MOST_FRAMES)[None], *fresh_memory(templates, 1)]
        )
        self.free, self.templates = [0], templates

    @property
    def lent(self) -> int:
        return len(self.bodies.states) - len(self.free)

    def fit(self, templates: Templates) -> None:
        """Make room to match these. If they were trained anew, every body begins its matches afresh."""
        if templates.frames is not self.templates.frames:
            memory = fresh_memory(templates, len(self.bodies.states))
            self.bodies = Bodies._make([*self.bodies[: -len(memory)], *memory])
        self.templates = templates

    def take(self, time: float) -> int:
        """The row of a body that appears now."""
        if not self.free:
            old, count = self.bodies, len(self.bodies.states)
            self.bodies = Bodies._make(np.zeros((2 * count, *array.shape[1:]), array.dtype) for array in old)
            for array, values in zip(self.bodies, old, strict=True):
                array[:count] = values
            self.free = list(range(count, 2 * count))[::-1]
        bodies, row = self.bodies, self.free.pop()
        bodies.states[row], bodies.unseen_seconds[row] = BodyState.one(), 0
        bodies.smoothed_features[row] = bodies.recent[row] = bodies.taught_memory[row] = np.nan
        bodies.path_sums[row], bodies.recent_costs[row], bodies.names[row] = fresh_memory(self.templates)
        state = bodies.states["arbiter"][row]
        state["clock"], state["since"], state["fitted"], state["assigned_at"] = time, time, time, time - DUE
        return row


class Track:
    """One body. `moving` says whether its sensor was last driving in an unknown way, and `pose` where it stood.

    `offset` turns a time on its sensor's clock into UTC, and `presence` is its open row of the ledger.
    `verdict` says whether it is a person or furniture.
    """

    def __init__(self, sensor: str, body: BodyId, time: float, moving: bool, pool: BodyPool) -> None:
        self.sensor, self.body, self.moving = sensor, body, moving
        self.verdict = PERSON
        self.presence: EpisodeRecord | None = None
        self.appeared = self.last_seen = time
        self.erased_until = -math.inf  # what was seen before then stays out of any alarm
        self.alarm_due = math.inf  # when to update the row of its open alarm
        self.episode_floor = self.clip_floor = time  # before which no episode starts, and no skeleton is stored
        self.arms_due = math.inf  # when to look next at where it points: never, without a named episode
        self.pose: Pose | None = None
        self.pool, self.row = pool, pool.take(time)
        pool.bodies.states["sensor"][self.row], self._offset = sensor_key(sensor), 0.0
        self.capture: Capture | None = None
        self.found_in_takes: set[int] = set()  # clusters that were new in or just before one of its captures
        self.meter: Meter | None = None  # only while somebody looks
        self.latest: Activity | None = None
        self.episode: OpenEpisode | None = None
        self.gesture: OpenEpisode | None = None
        self.last_position: Position | None = None

    @property
    def offset(self) -> float:
        return self._offset

    @offset.setter
    def offset(self, seconds: float) -> None:
        self._offset = self.pool.bodies.states["utc_offset"][self.row] = seconds

    @property
    def state(self) -> Any:
        """The arbiter's."""
        return self.pool.bodies.states["arbiter"][self.row]

    @property
    def episodes(self) -> list[OpenEpisode]:
        """All that are open."""
        return [each for each in (self.gesture, self.episode) if each]

    def utc(self, time: float) -> float:
        """The date of a time on its sensor's clock."""
        return time + self.offset

    def move_back(self, seconds: float) -> None:
        """Give all that is open an earlier date."""
        self.offset -= seconds
        self.presence = self.presence and replace(self.presence, utc=self.presence.utc - seconds)
        for each in filter(None, (*self.episodes, self.capture)):
            each.utc -= seconds

    def fitted(self, episode: OpenEpisode) -> float:
        """The last time at which the body was in one of its open episodes."""
        held = self.pool.bodies.states["spotter"]["held_at"][self.row]
        return max(float(held if episode is self.gesture else self.state["fitted"]), episode.start)

    def latest_joints(self, seconds: float) -> Floats:
        """The buffer's last skeletons, from the one that was newest so many seconds before its end."""
        times, joints = self._buffered(int(min(seconds / BUFFER_TICK + 2, MOST_FRAMES)) if seconds else 1)
        return joints[max(times.searchsorted(times[-1] - seconds, "right") - 1, 0) :] if len(times) > 1 else joints

    def recent_features(self, oddest: bool = False) -> Floats:
        """The quick average of the body's features when enough of it was last seen, or when it was oddest."""
        tick = self.state["oddest"] if oddest else self.state["ticks"] - 1
        smoothed = self.pool.bodies.recent[self.row, tick % HISTORY]
        return smoothed[: len(smoothed) // 2]

    def clip(self, start: float, end: float) -> Clip:
        times, joints = self.skeletons(start, end)
        return Clip(times - times[:1], joints, self.moving)

    def skeletons(self, start: float, end: float) -> tuple[NDArray[np.float64], Floats]:
        """What the skeleton buffer still holds of a stretch of time."""
        times, joints = self._buffered(MOST_FRAMES)
        kept = slice(times.searchsorted(start), times.searchsorted(end, "right"))
        return times[kept].copy(), joints[kept].copy()

    def _buffered(self, most: int) -> tuple[NDArray[np.float64], Floats]:
        """So many of the buffer's last skeletons, with their times. They may be views of it."""
        ring, count = self.pool.bodies.skeleton_buffer[self.row], self.pool.bodies.states["buffered"].item(self.row)
        times, joints, end = ring["time"], ring["joints"], count % MOST_FRAMES
        if (start := end - min(most, count)) >= 0:
            return times[start:end], joints[start:end]
        return np.concatenate((times[start:], times[:end])), np.concatenate((joints[start:], joints[:end]))

    def redirect(self, slot: int, into: int) -> None:
        """The cluster in a slot was merged into another, or forgotten if that is -1."""
        state = self.state
        for name in ("current", "episode", "gesture", "settled", "label", "answer"):
            if state[name] == slot:
                state[name] = into
        scores = state["scores"]
        if into >= 0:
            scores[into] = min(scores[into], scores[slot])
        scores[slot], state["own"][slot] = np.inf, False
