"""What the service knows of each sensor. All times but a frame's `time` are on the host's monotonic clock."""

import math
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal

from ...device.dating import Pace
from ...device.skeleton import BodyId, Frame
from ...models.events import Activity
from ..clocks import PeerClock
from .ages import FrameAge
from .overload import Demand
from .peers import Connection


@dataclass(slots=True, eq=False)
class Origin:
    """A sender with an id, a connection whose messages have none, or a local source, which has no `connection`."""

    identified: bool = False
    connection: Connection | None = None
    taken: int = 0  # the `seq` of its latest message
    heard: float = 0.0
    clock: PeerClock = field(default_factory=PeerClock)
    renamed: dict[str, str] = field(default_factory=dict)  # the streams that were told apart, by the name it gave


@dataclass(slots=True)
class Sensor:
    """One stream of frames: `live`, `silent` when they are not coming, or `ended` when it said so.

    It was last `heard` when its clock last moved. `health` is what a live source last said of itself, and `error`
    is the latest reason for losing a frame.
    """

    name: str
    heard: float
    state: Literal["live", "silent", "ended"] = "silent"
    frames: int = 0
    bodies: int = 0
    dropped: int = 0
    rejected: int = 0
    error: str | None = None
    health: dict[str, Any] = field(default_factory=dict)
    demand: Demand = field(default_factory=Demand)
    freshness: FrameAge = field(default_factory=FrameAge)
    pace: Pace = field(default_factory=Pace)
    origin: Origin | None = None  # of its latest frame
    latest: tuple[Frame, list[Activity]] | None = None  # while it is live, its latest frame and that frame's answers
    time: float = math.nan  # of its latest frame
    repeats: int = 0  # how many frames since have had the same time
    turn: int = 0  # how many frames the service had taken at this sensor's last
    measured: dict[str, float] = field(default_factory=lambda: {"rate": 0.0, "latency": 0.0, "worst_latency": 0.0})
    latencies: list[float] = field(default_factory=list)  # of each frame since `measure`, from taking to publishing

    @property
    def suspended(self) -> bool:
        """Whether its frames come, and all are dropped for overload."""
        return self.state == "live" and self.demand.suspended

    def hear(self, time: float, now: float) -> None:
        """A frame of this `time` has come."""
        if time == self.time:
            self.repeats += 1
        else:
            self.time, self.heard, self.repeats = time, now, 0

    def joints(self) -> dict[BodyId, list[list[float]]]:
        """Those of each body in its latest frame, by the id that events give it."""
        if self.latest is None:
            return {}
        frame, activities = self.latest
        return {each.body: body.joints.tolist() for each, body in zip(activities, frame.bodies, strict=True)}

    def measure(self, seconds: float) -> None:
        """Set the rate and the latencies from the frames since the last call, which was this many seconds ago."""
        rate, mean, worst = len(self.latencies) / seconds, fmean(self.latencies or [0]), max(self.latencies or [0.0])
        self.measured = {"rate": round(rate, 1), "latency": round(mean, 6), "worst_latency": round(worst, 6)}
        self.latencies.clear()

    def report(self, now: float) -> dict[str, Any]:
        """This sensor's entry in a status."""
        state = self.health.get("state", "live")
        if self.state == "ended" or (state == "live" and self.frames):
            state = self.state
        state = "suspended" if self.suspended else state
        return {
            "state": state,
            "age": round(now - self.heard, 3),
            "frames": self.frames,
            **self.measured,
            "bodies": self.bodies if state == "live" else 0,
            "dropped": self.dropped + self.health.get("dropped", 0),
            "rejected": self.rejected,
            "error": self.health.get("error") or self.error,
            "behind": round(self.demand.behind, 3) if state == "live" else 0.0,
        } | ({"reconnects": self.health["reconnects"]} if "reconnects" in self.health else {})

    def note_health(self, health: dict[str, Any]) -> bool:
        """Take a live source's word on its health. Returns whether its state or its trouble is new."""
        before, self.health = self.health, health
        return any(before.get(key) != health[key] for key in ("state", "error"))
