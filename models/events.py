"""What the recognizer reports. Each class is one topic of the wire protocol, and its fields are that topic's keys.

`time` is seconds on the sensor's own clock, `utc` is seconds since 1970 on the host's. A `position` is the middle
of the trunk in metres, in the sensor's axes, or None if the person's shoulders were not seen.

The *world* is that of a `Pose`: level, right-handed, in metres, with z up and yaws anticlockwise from the x axis.
A sensor without a pose stands at its origin and looks along x, so that y is to its left.
"""

import math
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from ..device.skeleton import BodyId

Position = tuple[float, float, float]
Reason = Literal["changed", "unfamiliar", "unseen", "lost", "end", "taught", "restart", "disconnected"]
AlarmKind = Literal["unfamiliar", "fall", "down"]
Side = Literal["left", "right", "both"]


class Ray(NamedTuple):
    """Where an arm points, in the world: from the wrist at `origin`, along the unit vector `direction`."""

    origin: Position
    direction: tuple[float, float, float]

    @property
    def yaw(self) -> float:
        """The direction as seen from above, in radians, as for a `Pose`."""
        return math.atan2(self.direction[1], self.direction[0])

    def at_height(self, z: float) -> Position | None:
        """Where it meets a level plane such as the floor, or None if it never does."""
        (x, y, height), (dx, dy, dz) = self
        if (z - height) * dz <= 0:
            return None
        return x + dx * (z - height) / dz, y + dy * (z - height) / dz, z


@dataclass(slots=True)
class Event:
    """Anything that is published. From a service, its `age` is how many seconds old its frame was when it was read."""

    topic: ClassVar[str]
    age: float = field(default=0.0, kw_only=True, compare=False, repr=False)


@dataclass(slots=True)
class Activity(Event):
    """What one body is doing in one frame. A `novelty` above 1 means unfamiliar.

    A `body` keeps the id under which it appeared. If the frame gave it another, that is `tracked_as`.
    """

    topic: ClassVar[str] = "activity"
    sensor: str
    time: float
    body: BodyId
    cluster: int | None
    name: str | None
    novelty: float
    familiar: bool
    position: Position | None
    tracked_as: BodyId | None = None
    furniture: bool = False


@dataclass(slots=True)
class Episode(Event):
    """One unbroken stretch of one activity by one body has started, or has ended for a `reason`.

    `world_position` is the middle of the trunk, and `facing` the yaw in which the shoulders face. `side` is the arm
    that is held out or raised, and `pointing` where it has settled. An end repeats the latest of those two.
    """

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
    confidence: float | None = None
    world_position: Position | None = None
    facing: float | None = None
    side: Side | None = None
    pointing: Ray | None = None

    @property
    def released(self) -> bool:
        """Whether the person was seen to stop. Any other end says nothing of what they are doing."""
        return self.reason in ("changed", "unfamiliar")


@dataclass(slots=True)
class Pointing(Event):
    """During the named episode `id`, an arm that is held out has settled, or has settled somewhere else."""

    topic: ClassVar[str] = "pointing"
    sensor: str
    time: float
    body: BodyId
    id: int
    cluster: int
    name: str | None
    side: Side
    pointing: Ray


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
    """A brief unfamiliar motion, for which nothing is spawned, or a reminder that someone is still down."""

    topic: ClassVar[str] = "unusual"
    sensor: str
    time: float
    body: BodyId
    kind: Literal["fall", "down", "motion"]
    description: str
    position: Position | None


@dataclass(slots=True)
class Anomaly(Event):
    """An alarm has started, or has ended for a `reason`. Its id is one that no episode has.

    `novelty` is how unfamiliar it is, where 1 raises an alarm; at the end it is the peak. `difference` says how it
    differs from the cluster `nearest` to it, whose `name` is given too.
    """

    topic: ClassVar[str] = "anomaly"
    sensor: str
    time: float
    body: BodyId
    id: int
    state: Literal["started", "ended"]
    kind: AlarmKind
    start: float
    utc: float
    novelty: float
    description: str
    nearest: int | None
    name: str | None
    difference: str | None
    position: Position | None
    world_position: Position | None
    reason: Reason | None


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
class Furniture(Event):
    """A body that has never moved is taken for `furniture`, or it has now moved and is a person after all."""

    topic: ClassVar[str] = "furniture"
    sensor: str
    time: float
    body: BodyId
    furniture: bool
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
