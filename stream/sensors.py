"""What the service knows of each sensor. All times here are on the host's monotonic clock."""

from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, Literal

from ..device.skeleton import InputError, Pose
from .protocol import MAX_SENSORS, EndOfStream


@dataclass(slots=True)
class Sensor:
    """One stream of frames: `live`, `silent` when they are not coming, or `ended` when it said so.

    `health` is what a live source last said of itself.
    """

    heard: float
    state: Literal["live", "silent", "ended"] = "silent"
    frames: int = 0
    bodies: int = 0
    rate: float = 0.0
    health: dict[str, Any] = field(default_factory=dict)
    _counted: int = 0

    def measure_rate(self, seconds: float) -> None:
        """Set `rate` from the frames since the last call, which was this many seconds ago."""
        self.rate = (self.frames - self._counted) / seconds
        self._counted = self.frames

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
        } | {key: self.health[key] for key in ("error", "dropped", "reconnects") if key in self.health}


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

    def hear(self, health: dict[str, Any]) -> bool:
        """Take a live source's word on its health. Returns whether its state or its trouble is new."""
        sensor = self.stream(health["sensor"])
        before, sensor.health = sensor.health, health
        return any(before.get(key) != health[key] for key in ("state", "error"))
