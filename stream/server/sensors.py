"""What the service knows of each sensor. All times but a frame's `time` are on the host's monotonic clock."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal

from ...device.dating import Pace
from ...device.relinking import relabelled
from ...device.skeleton import BodyId, Frame
from ...models.events import Activity, Event
from ..clocks import PeerClock
from .ages import FrameAge
from .peers import Connection

MAX_BEHIND = 0.5  # seconds that a frame may wait; and for how long frames may be later than that before we shed any
_AT_LEAST_EVERY = 1.0  # seconds, so that its bodies are not lost, and even a sensor whose clock stands still is served


@dataclass(slots=True)
class Lateness:
    """Clocks are never compared, so we compare steps: a sensor falls `behind` by what ours gains on its own.

    A fast replay is ahead of its clock, so it only waits, and gets the same answers at any speed. After a pause of
    ours the queue is caught up in a moment, so nothing is shed then either.
    """

    behind: float = 0.0
    _time: float = 0.0
    _taken: float = 0.0
    _served: float = 0.0
    _late_since: float | None = None

    def sheds(self, time: float, now: float, clear: float) -> bool:
        """Whether to drop a frame of this `time`, taken `now`. It cannot have come before `clear`."""
        step = time - self._time if time > self._time else 0.0
        self.behind = min(max(self.behind + (now - self._taken) - step, 0.0), now - clear)
        self._time, self._taken = time, now
        if self.behind < MAX_BEHIND / 2:
            self._late_since = None
        elif self.behind > MAX_BEHIND:
            if self._late_since is None:
                self._late_since = now
            pause = min(self.behind / 2, _AT_LEAST_EVERY)  # the later, the thinner, until the service keeps up
            if now - self._late_since > MAX_BEHIND and now - self._served < pause:
                return True
        self._served = now
        return False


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

    `health` is what a live source last said of itself, and `error` is the latest reason for losing a frame.
    """

    heard: float
    state: Literal["live", "silent", "ended"] = "silent"
    frames: int = 0
    bodies: int = 0
    dropped: int = 0
    rejected: int = 0
    error: str | None = None
    health: dict[str, Any] = field(default_factory=dict)
    lateness: Lateness = field(default_factory=Lateness)
    freshness: FrameAge = field(default_factory=FrameAge)
    pace: Pace = field(default_factory=Pace)
    origin: Origin | None = None  # of its latest frame
    latest: tuple[Frame, list[Event]] | None = None  # while it is live, its latest frame and that frame's events
    turn: int = 0  # how many frames the service had taken at this sensor's last
    measured: dict[str, float] = field(default_factory=lambda: {"rate": 0.0, "latency": 0.0, "worst_latency": 0.0})
    latencies: list[float] = field(default_factory=list)  # of each frame since `measure`, from taking to publishing

    def joints(self) -> dict[BodyId, list[list[float]]]:
        """Those of each body in its latest frame, by the id that events give it."""
        if self.latest is None:
            return {}
        frame, events = self.latest
        bodies = relabelled(frame, [event.body for event in events if isinstance(event, Activity)]).bodies
        return {body.id: body.joints.tolist() for body in bodies}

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
        return {
            "state": state,
            "age": round(now - self.heard, 3),
            "frames": self.frames,
            **self.measured,
            "bodies": self.bodies if state == "live" else 0,
            "dropped": self.dropped + self.health.get("dropped", 0),
            "rejected": self.rejected,
            "error": self.health.get("error") or self.error,
            "behind": round(self.lateness.behind, 3) if state == "live" else 0.0,
        } | ({"reconnects": self.health["reconnects"]} if "reconnects" in self.health else {})

    def note_health(self, health: dict[str, Any]) -> bool:
        """Take a live source's word on its health. Returns whether its state or its trouble is new."""
        before, self.health = self.health, health
        return any(before.get(key) != health[key] for key in ("state", "error"))
