"""What the service knows of each sensor. All times here are on the host's monotonic clock."""

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean
from time import monotonic
from typing import Any, Literal

from ...device.skeleton import InputError, Pose
from ..protocol import MAX_SENSORS, EndOfStream
from .lateness import Lateness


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
    turn: int = 0  # how many frames the service had taken at this sensor's last
    rate: float = 0.0
    latency: float = 0.0
    worst_latency: float = 0.0
    latencies: list[float] = field(default_factory=list)  # of each frame since `measure`, from taking to publishing

    def measure(self, seconds: float) -> None:
        """Set the rate and the latencies from the frames since the last call, which was this many seconds ago."""
        self.rate = len(self.latencies) / seconds
        self.latency, self.worst_latency = fmean(self.latencies or [0.0]), max(self.latencies, default=0.0)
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
            "rate": round(self.rate, 1),
            "bodies": self.bodies if state == "live" else 0,
            "dropped": self.dropped + self.health.get("dropped", 0),
            "rejected": self.rejected,
            "error": self.health.get("error") or self.error,
            "latency": round(self.latency, 6),
            "worst_latency": round(self.worst_latency, 6),
            "behind": round(self.lateness.behind, 3) if state == "live" else 0.0,
        } | ({"reconnects": self.health["reconnects"]} if "reconnects" in self.health else {})


class Sensors(dict[str, Sensor]):
    """Each sensor by name. `end` is called for one that must make room.

    `poses` holds those that were given by command; the one under None serves every sensor that has no other.
    """

    def __init__(self, end: Callable[[EndOfStream], None]) -> None:
        self.poses: dict[str | None, Pose] = {}
        self._end = end

    def stream(self, name: str) -> Sensor:
        """The open stream of that name, or a new one. At the limit, the one that has been quiet for longest goes."""
        sensor = self.get(name)
        if sensor is not None and sensor.state != "ended":
            return sensor
        if sensor is None and len(self) >= MAX_SENSORS:
            quiet = [other for other, sensor in self.items() if sensor.state != "live"]
            if not quiet:
                raise InputError(f"sensor {name}: expected at most {MAX_SENSORS} live sensors, got one more")
            oldest = min(quiet, key=lambda other: self[other].heard)
            if self[oldest].state == "silent":
                self._end(EndOfStream(oldest, "silent, and its place was needed"))
            del self[oldest]
        sensor = self[name] = Sensor(monotonic())
        return sensor

    def place(self, name: str | None, pose: Pose | None) -> None:
        """Set a sensor's pose, or forget it."""
        if pose is None:
            self.poses.pop(name, None)
        elif name in self.poses or len(self.poses) < MAX_SENSORS:
            self.poses[name] = pose
        else:
            raise InputError(f"sensor {name}: expected poses for at most {MAX_SENSORS} sensors, got one more")

    def note_health(self, health: dict[str, Any]) -> bool:
        """Take a live source's word on its health. Returns whether its state or its trouble is new."""
        sensor = self.stream(health["sensor"])
        before, sensor.health = sensor.health, health
        return any(before.get(key) != health[key] for key in ("state", "error"))
