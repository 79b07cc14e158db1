"""The catalog's records. They are immutable, so any thread may hold one.

An `id` is what users see, and is unique within one model. A `uid` stays the same in every copy of that model, and
through merging. `changed` is the UTC of a person's last correction, by which a merge finds the later of two.
"""

import json
from typing import Any, Literal, NamedTuple

from msgspec import Struct, convert

from ...device.skeleton import BodyId


class NameSettings(NamedTuple):
    """How a name is recognised. None leaves a choice to be made from its examples.

    A higher `sensitivity` fires more readily. It must be held for `hold` seconds before it starts, and one body does
    not start it again within `cooldown` seconds of a start. `other_hand` says whether its mirror image counts.
    """

    kind: Literal["gesture", "lasting"] | None = None
    sensitivity: float = 1.0
    hold: float = 0.0
    cooldown: float = 0.0
    other_hand: bool | None = None


class Label(NamedTuple):
    """What an edit can change of a cluster. `pinned` means that a person shaped it, so learning leaves it alone.

    A cluster that is `gone` has no name, and its episodes count for the cluster that it went `into`, if there is one.
    Only a cluster with a name has `settings` of its own.
    """

    name: str | None = None
    pinned: bool = False
    gone: bool = False
    into: int | None = None
    settings: NameSettings = NameSettings()


class Totals(NamedTuple):
    seconds: float = 0.0
    episodes: int = 0

    def plus(self, seconds: float, episodes: int) -> "Totals":
        return Totals(max(self.seconds + seconds, 0.0), max(self.episodes + episodes, 0))


class ClusterRecord(Struct, frozen=True):
    """`carried` sums the episodes that have left the ledger by age, the last of which began at `carried_until`.

    `configured` is to its settings what `changed` is to its name.
    """

    id: int
    uid: int
    label: Label = Label()
    changed: float = 0.0
    last_seen: float | None = None
    carried: Totals = Totals()
    carried_until: float = 0.0
    configured: float = 0.0

    def row(self) -> tuple[Any, ...]:
        return (
            self.id, self.uid, *self.label[:-1], self.changed, self.last_seen, *self.carried, self.carried_until,
            json.dumps(self.label.settings._asdict()), self.configured,
        )  # fmt: skip

    @classmethod
    def of_row(cls, row: tuple[Any, ...]) -> "ClusterRecord":
        id, uid, name, pinned, gone, into, changed, last_seen, seconds, episodes, until, settings, configured = row
        label = Label(name, bool(pinned), bool(gone), into, convert(NameSettings(**json.loads(settings)), NameSettings))
        return cls(id, uid, label, changed, last_seen, Totals(seconds, episodes), until, configured)


class Marks(NamedTuple):
    """What an edit can change of an episode. The fields are those of an EpisodeRecord."""

    cluster: int | None = None
    placed: bool = False
    rejected: tuple[int, ...] = ()
    withdrawn: bool = False


class EpisodeRecord(Struct, frozen=True, gc=False):
    """An episode that has ended. `start` is on its sensor's clock.

    If it is `placed`, its cluster is a person's word rather than the recognizer's, and None means odds and ends.
    `rejected` holds the groups in which a person said that it does not belong. One that is `withdrawn` counts for
    nothing: the edit that added it was undone, or a demonstration covers the same seconds.
    """

    id: int
    uid: int
    sensor: str
    body: BodyId
    utc: float
    start: float
    seconds: float
    moving: bool
    has_clip: bool
    cluster: int | None
    placed: bool = False
    rejected: tuple[int, ...] = ()
    withdrawn: bool = False
    changed: float = 0.0

    @property
    def taught(self) -> bool:
        return self.placed or bool(self.rejected)

    @property
    def marks(self) -> Marks:
        return Marks(self.cluster, self.placed, self.rejected, self.withdrawn)

    def row(self) -> tuple[Any, ...]:
        body = json.dumps(self.body) if isinstance(self.body, str) else str(self.body)
        return (
            self.id, self.uid, self.sensor, body, self.utc, self.start, self.seconds, self.moving, self.has_clip,
            self.cluster, self.placed, str(list(self.rejected)), self.withdrawn, self.changed,
        )  # fmt: skip

    @classmethod
    def of_row(cls, row: tuple[Any, ...]) -> "EpisodeRecord":
        id, uid, sensor, body, utc, start, seconds, moving, has_clip, cluster, placed, rejected, withdrawn, changed = (
            row
        )
        return cls(
            id, uid, sensor, json.loads(body), float(utc), float(start), float(seconds), bool(moving), bool(has_clip),
            cluster, bool(placed), tuple(json.loads(rejected)), bool(withdrawn), changed,
        )  # fmt: skip


class Snapshot(NamedTuple):
    """A cluster's descriptors as little-endian float32, the seconds behind each, and the features' fingerprint."""

    descriptors: bytes
    masses: list[float]
    fingerprint: str


class Step(Struct, frozen=True):
    """One edit, as the values that take it back. Once it is `undone`, they are the values that make it again."""

    id: int
    description: str
    utc: float
    labels: dict[int, Label]
    marks: dict[int, Marks]
    descriptors: dict[int, Snapshot]
    undone: bool = False
