"""What the recognizer reports. Each class is one topic of the wire protocol, and its fields are that topic's keys.

`time` is seconds on the sensor's own clock, `utc` is seconds since 1970 on the host's. A `position` is the middle
of the trunk in metres, in the sensor's axes, or None if the person's shoulders were not seen.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

from ..device.skeleton import BodyId

Position = tuple[float, float, float]
Reason = Literal["changed", "unfamiliar", "unseen", "lost", "end", "taught", "restart"]


@dataclass(slots=True)
class Event:
    """Anything that is published."""

    topic: ClassVar[str]


@dataclass(slots=True)
class Activity(Event):
    """What one body is doing in one frame. A `novelty` above 1 means unfamiliar."""

    topic: ClassVar[str] = "activity"
    sensor: str
    time: float
    body: BodyId
    cluster: int | None
    name: str | None
    novelty: float
    familiar: bool
    position: Position | None


@dataclass(slots=True)
class Episode(Event):
    """One unbroken stretch of one activity by one body has started, or has ended for a `reason`."""

    topic: ClassVar[str] = "episode"
    sensor: str
    time: float
    body: BodyId
    id: int
    state: Literal["started", "ended"]
    cluster: int
    name: str | None
    description: str
    start: float
    utc: float
    reason: Reason | None


@dataclass(slots=True)
class Novel(Event):
    """A cluster was spawned. `difference` says how it differs from `nearest`, unless it is the first."""

    topic: ClassVar[str] = "novel"
    sensor: str
    time: float
    body: BodyId
    cluster: int
    description: str
    nearest: int | None
    difference: str | None


@dataclass(slots=True)
class Unusual(Event):
    """A brief unfamiliar motion, for which nothing is spawned."""

    topic: ClassVar[str] = "unusual"
    sensor: str
    time: float
    body: BodyId
    kind: Literal["fall", "motion"]
    description: str
    position: Position | None


@dataclass(slots=True)
class Presence(Event):
    """Someone appeared, or was lost."""

    topic: ClassVar[str] = "body"
    sensor: str
    time: float
    body: BodyId
    state: Literal["appeared", "lost"]
    description: str
    position: Position | None


@dataclass(slots=True)
class ClusterChange(Event):
    """A cluster was named, created without a name, forgotten, merged `into` another, or restored by an undo."""

    topic: ClassVar[str] = "cluster"
    cluster: int
    change: Literal["named", "created", "merged", "forgotten", "restored"]
    name: str | None
    into: int | None


@dataclass(slots=True)
class Posture(Event):
    """One body's posture words (for `body` and each limb; None if unseen) and the relevance of each seen feature."""

    topic: ClassVar[str] = "posture"
    sensor: str
    time: float
    body: BodyId
    words: dict[str, str | None]
    relevances: dict[str, float]
    description: str
