"""What the service knows of each sensor's health. All times here are on the host's monotonic clock."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(slots=True)
class Sensor:
    """One stream of frames: `live`, `silent` when they have stopped coming, or `ended` when it said so."""

    heard: float
    state: Literal["live", "silent", "ended"] = "live"
    frames: int = 0
    bodies: int = 0
    rate: float = 0.0
    _counted: int = 0

    def measure_rate(self, seconds: float) -> None:
        """Set `rate` from the frames since the last call, which was this many seconds ago."""
        self.rate = (self.frames - self._counted) / seconds
        self._counted = self.frames

    def report(self, now: float) -> dict[str, Any]:
        """This sensor's entry in a status."""
        return {
            "state": self.state,
            "age": round(now - self.heard, 3),
            "frames": self.frames,
            "rate": round(self.rate, 1),
            "bodies": self.bodies if self.state == "live" else 0,
        }
