"""Events that only the service or its client can know about. The recognizer's own are in `models.events`."""

from dataclasses import dataclass
from typing import Any, ClassVar

from ..device.skeleton import BodyId
from ..models.events import Event


@dataclass(slots=True)
class Skeleton(Event):
    """One body's joints in layout body15: 15 rows of x, y, z in metres, NaN where unseen."""

    topic: ClassVar[str] = "skeleton"
    sensor: str
    time: float
    body: BodyId
    joints: list[list[float]]
    confidence: list[float] | None


@dataclass(slots=True)
class Status(Event):
    """The service's health. `sensors` maps each name to at least its `state`, `age`, `frames`, `rate` and `bodies`.

    `held` counts the events that a lossless service keeps for a slow subscriber. `recording`, if there is one, has
    `path`, `frames`, `dropped` and `error`. `unacknowledged` counts the alarms that wait for a person, and
    `readiness` has the fields of `Recognizer.readiness()`.
    """

    topic: ClassVar[str] = "status"
    uptime: float
    frozen: bool
    frames: int
    rejected: int
    last_error: str | None
    save_error: str | None
    sensors: dict[str, dict[str, Any]]
    published: dict[str, int]
    held: int = 0
    recording: dict[str, Any] | None = None
    dropped: int = 0
    stalls: int = 0
    load: float = 0.0
    clusters: int = 0
    episodes: int = 0
    learn_error: str | None = None
    unacknowledged: int = 0
    readiness: dict[str, Any] | None = None


@dataclass(slots=True)
class End(Event):
    """A sensor's stream has ended after `frames` frames, early if there is an `error`. Its episodes are closed."""

    topic: ClassVar[str] = "end"
    sensor: str
    frames: int
    error: str | None = None


@dataclass(slots=True)
class Gap(Event):
    """Noticed by the client: it has `missed` this many events `of` one topic."""

    topic: ClassVar[str] = "gap"
    of: str
    missed: int


@dataclass(slots=True)
class Restart(Event):
    """Noticed by the client: another run of the service is speaking, so episodes that were open are over."""

    topic: ClassVar[str] = "restart"
    instance: str
